#include "tests/differential/cases.h"

#include "policy/base/hash.h"
#include "policy/base/text.h"
#include "tests/differential/embed.h"

#include <stdlib.h>
#include <string.h>

EMBED_TEXT(cases_source, "tests/differential/cases.cu");

enum {
    COLUMNS = 1088,
};

/* In the order of their numbers in cases.cu. */
enum {
    VARIABLE,
    CONSTANTS,
    FIRST,
    SECOND,
    HIDDEN,
    INPUT,
    REALS,
    SUMS,
    ZEROS,
    ADDRESSES,
};

static const struct buffer buffers[] = {
    [VARIABLE] = {.role = ROLE_OWNED, .type = TYPE_U32, .storage = STORAGE_DEVICE},
    [CONSTANTS] = {.role = ROLE_TABLE, .type = TYPE_U32, .storage = STORAGE_CONSTANT},
    [FIRST] = {.role = ROLE_OWNED, .type = TYPE_U32},
    [SECOND] = {.role = ROLE_OWNED, .type = TYPE_U32},
    [HIDDEN] = {.role = ROLE_OWNED, .type = TYPE_U32},
    [INPUT] = {.role = ROLE_INPUT, .type = TYPE_U32},
    [REALS] = {.role = ROLE_INPUT, .type = TYPE_F32},
    [SUMS] = {.role = ROLE_OWNED, .type = TYPE_F32},
    [ZEROS] = {.role = ROLE_ZEROS, .type = TYPE_U32},
    [ADDRESSES] = {.role = ROLE_ADDRESS, .type = TYPE_U64, .other = HIDDEN},
};

/* Gives the text after "CASE(" for the case of this index, or null. */
static const char *find_case(unsigned index)
{
    static const char mark[] = "\nCASE(";
    const char *at = cases_source;
    for (unsigned i = 0; i <= index; i++) {
        at = strstr(at, mark);
        if (!at)
            return NULL;
        at += strlen(mark);
    }
    return at;
}

unsigned cases_count(void)
{
    unsigned count = 0;
    while (find_case(count))
        count++;
    return count;
}

bool cases_find(const char *name, unsigned *index)
{
    const char *text;
    for (*index = 0; (text = find_case(*index)); ++*index)
        if (strcspn(text, ",)") == strlen(name) && text_after(text, name))
            return true;
    return false;
}

static bool has_property(const char *text, const char *property)
{
    return memmem(text, strcspn(text, ")"), property, strlen(property)) != NULL;
}

static void add_parameters(struct test_kernel *kernel)
{
    for (unsigned i = 0; i < COUNT_OF(buffers); i++) {
        test_kernel_add_buffer(kernel, buffers[i]);
        if (i >= FIRST && i != HIDDEN)
            test_kernel_add_field(kernel, MEANING_ADDRESS, i, TYPE_U64);
    }
    test_kernel_add_field(kernel, MEANING_EXTENT, 0, TYPE_S32);
    test_kernel_add_field(kernel, MEANING_EXTENT, 1, TYPE_S32);
    test_kernel_add_field(kernel, MEANING_PITCH, 0, TYPE_S32);
    test_kernel_add_field(kernel, MEANING_COUNT, 0, TYPE_S32);
    test_kernel_add_field(kernel, MEANING_NUMBER, 0, TYPE_U32);
}

void cases_make(struct test_kernel *kernel, unsigned index, uint64_t seed)
{
    const char *text = required((void *)find_case(index));
    bool is_planar = has_property(text, "TWO_DIMENSIONS");
    *kernel = (struct test_kernel){
        .source = required(strdup(cases_source)),
        .threads_cooperate = has_property(text, "COOPERATES"),
        .needs_gpu = has_property(text, "NEEDS_GPU"),
        .may_fuse = true,
        .block = {is_planar ? 16 : 128, is_planar ? 4 : 1, 1},
        .most_grid = {is_planar ? 4 : 8, is_planar ? 4 : 1, 1},
        .columns = COLUMNS,
    };
    kernel->own_source = required(strndup(text, (size_t)(strstr(text, "\n}\n") + 3 - text)));
    snprintf(kernel->symbol, sizeof kernel->symbol, "%.*s", (int)strcspn(text, ",)"), text);
    snprintf(kernel->replay, sizeof kernel->replay, "--case %s:%" PRIu64, kernel->symbol, seed);
    const char *quote = memchr(text, '"', strcspn(text, ")"));
    if (quote)
        snprintf(kernel->plan, sizeof kernel->plan, "%.*s", (int)strcspn(quote + 1, "\""),
                 quote + 1);
    kernel->seed = hash_text(seed, kernel->symbol);
    add_parameters(kernel);
}
