#include "preload/tuner/worker/namesakes.h"

#include "preload/cuda/image_variables.h"
#include "preload/fatbin/fatbin.h"

#include <stdlib.h>

#define MAX_EXPANDED_BYTES (UINT64_C(1) << 30)

static int list_compressed(const struct blob *image, struct text_list *symbols, struct error *error)
{
    struct span rest = {image->data, image->size};
    struct span entries;
    if (!fatbin_take(&rest, &entries))
        return 0;
    for (struct fatbin_entry entry; fatbin_take_entry(&entries, &entry);) {
        struct blob contents;
        if (!fatbin_is_compressed(&entry))
            continue;
        if (entry.expanded_size > MAX_EXPANDED_BYTES)
            return error_set(error, "a fatbin is too large to search for variables");
        if (fatbin_expand(&entry, &contents, error) < 0)
            return -1;
        image_list_variables(&contents, VARIABLES_ALL, symbols);
        blob_clear(&contents);
    }
    return 0;
}

static int list_plain_names(const struct blob *image, struct text_list *names, struct error *error)
{
    struct text_list symbols = {0};
    image_list_variables(image, VARIABLES_ALL, &symbols);
    int result = list_compressed(image, &symbols, error);
    for (size_t i = 0; i < symbols.count; i++)
        text_list_add(names, variable_plain_name(symbols.items[i]));
    if (symbols.failed || names->failed)
        result = error_no_memory(error);
    text_list_clear(&symbols);
    return result;
}

int namesakes_check(const struct blob *variant, const struct blob *application, struct error *error)
{
    struct text_list own = {0};
    struct text_list others = {0};
    int result = list_plain_names(variant, &own, error);
    if (result == 0 && own.count)
        result = list_plain_names(application, &others, error);
    for (size_t i = 0; result == 0 && i < own.count; i++)
        if (text_list_has(&others, own.items[i]))
            result = error_set(error,
                               "the variant has its own `%s`, which the application never sees; "
                               "list it in `globals` and `pass` its address, or rename it if it "
                               "never changes",
                               own.items[i]);
    text_list_clear(&own);
    text_list_clear(&others);
    return result;
}
