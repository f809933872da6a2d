/* The input is PTX, with a form feed between texts. Its first kernels go through the whole
 * compiler, with the plans that it offers itself. */
#include "preload/ptx/ptx.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

#define MOST_TEXTS 3
#define MOST_KERNELS 4
#define PLANS_EMITTED 3
#define ENTRY ".entry "

static void try_plan(const struct ptx_kernel *kernel, const struct ptx_launch *launch,
                     const struct ptx_plan *plan)
{
    struct ptx_plan parsed;
    char *words = ptx_plan_text(plan);
    fuzz_assert(words && ptx_plan_parse(words, &parsed));
    free(words);
    struct recompiled recompiled;
    struct error error = {0};
    char *source = ptx_emit(kernel, launch, &parsed, &recompiled, &error);
    struct scope scope = {.arguments = launch->arguments, .shape = &launch->shape};
    fuzz_assert(source ? recompiled_admits(&recompiled, &scope) : error.message != NULL);
    free(source);
    error_clear(&error);
}

/* The choice comes from the input's size, so that the fuzzer can vary it. */
static void try_kernel(const struct ptx_kernel *kernel, size_t choice)
{
    const struct ptx_facts *facts = ptx_kernel_facts(kernel);
    void **arguments = calloc(facts->parameter_count + 1, sizeof(*arguments));
    fuzz_assert(arguments);
    for (size_t i = 0; i < facts->parameter_count; i++) {
        unsigned char *bytes = arguments[i] = calloc(1, facts->parameter_sizes[i]);
        fuzz_assert(bytes);
        bytes[0] = (unsigned char)(choice * i * 4);
    }
    uint64_t allocations[RECOMPILED_MAX_POINTERS];
    for (size_t i = 0; i < facts->pointer_count; i++)
        allocations[i] = (choice / 2 + i * i) % 5;
    struct ptx_launch launch = {
        .shape = {.grid = {99, 1, 1}, .block = {64, choice % 2 ? 4 : 1, 1}},
        .arguments = arguments,
        .allocations = allocations,
        .multiprocessors = 8,
        .allowed = TRANSFORM_ALL,
    };
    struct ptx_plan plans[PTX_MAX_PLANS];
    size_t count = ptx_plans_first(kernel, &launch, plans);
    fuzz_assert(count > 0);
    for (size_t i = 0; i < PLANS_EMITTED; i++)
        try_plan(kernel, &launch, &plans[(choice + i * 7) % count]);
    for (size_t i = 0; i < facts->parameter_count; i++)
        free(arguments[i]);
    free(arguments);
}

void fuzz_one(struct blob input)
{
    size_t choice = input.size, count = 0;
    struct blob texts[MOST_TEXTS];
    do
        texts[count++] = fuzz_split(&input);
    while (input.size && count < MOST_TEXTS);
    const char *entry = texts[0].data;
    for (int i = 0; i < MOST_KERNELS && (entry = strstr(entry, ENTRY)); i++) {
        entry += strlen(ENTRY);
        char *name = strndup(entry, chars_word_length(entry));
        fuzz_assert(name);
        struct error error = {0};
        struct ptx_kernel *kernel = ptx_kernel_new(texts, count, name, &error);
        fuzz_assert(kernel || (error.message && !chars_has_control(error.message)));
        if (kernel)
            try_kernel(kernel, choice);
        ptx_kernel_free(kernel);
        error_clear(&error);
        free(name);
    }
}
