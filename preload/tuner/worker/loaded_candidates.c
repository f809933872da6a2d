#include "preload/tuner/worker/loaded_candidates.h"

#include "policy/match.h"
#include "preload/cuda/find_function.h"
#include "preload/tuner/worker/namesakes.h"

#include <stdlib.h>

static int find_function(const struct sandbox *sandbox, const struct candidate *candidate,
                         CUmodule module, CUfunction *function, struct error *error)
{
    if (!candidate->variant->kernel) {
        const struct kernel_names *names = sandbox->job->names;
        const char *patterns[] = {sandbox->job->capture.symbol, kernel_names_instance(names),
                                  kernel_names_plain(names), NULL};
        return find_function_by_patterns(module, patterns, function, error);
    }
    char *kernel = candidate_kernel(candidate);
    int result =
        kernel ? find_function_by_patterns(module, (const char *[]){kernel, NULL}, function, error)
               : error_no_memory(error);
    free(kernel);
    return result;
}

static int find_functions(const struct sandbox *sandbox, const struct candidate *candidate,
                          CUmodule module, const char *symbols, CUfunction *functions,
                          struct error *error)
{
    if (symbols)
        return find_functions_by_symbols(module, symbols, functions, error);
    for (size_t i = 0; i < variant_count_kernels(candidate->variant); i++) {
        struct candidate part = candidate_for_kernel(candidate, i);
        if (find_function(sandbox, &part, module, &functions[i], error) < 0)
            return -1;
    }
    return 0;
}

static int check_variables(const struct capture *capture, CUmodule module, struct error *error)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < capture->region_count; i++)
        if (capture->regions[i].variable)
            result = variant_check_variables(
                module, &(struct text_list){.items = &capture->regions[i].variable, .count = 1},
                error);
    return result;
}

static enum status load_code(struct loaded_candidate *place, const struct sandbox *sandbox,
                             const struct candidate *candidate, const struct recompiled_code *code,
                             const struct message *order, struct error *error)
{
    const struct job *job = sandbox->job;
    const struct variant *variant = candidate->variant;
    CUmodule module = sandbox->original.module;
    if (variant_has_code(variant)) {
        CUresult result = driver.module_load_data(&module, order->blob.data);
        if (driver_check(result, "load its code", error) < 0)
            return result == CUDA_ERROR_OUT_OF_MEMORY ? STATUS_DECLINED : STATUS_COMPILE_FAILED;
        place->module = module;
    }
    CUfunction functions[POLICY_MAX_LAUNCHES] = {0};
    if ((variant_has_code(variant) || variant->kernel) &&
        find_functions(sandbox, candidate, module, record_text(order->record, "function"),
                       functions, error) < 0)
        return STATUS_COMPILE_FAILED;
    if (variant->source && (check_variables(&job->capture, module, error) < 0 ||
                            namesakes_check(&order->blob, &job->request.message.blob, error) < 0))
        return STATUS_MISMATCH;
    if (variant_launch_fill(&place->prepared, job->rule, candidate, functions, code,
                            &sandbox->original, error) < 0)
        return STATUS_LAUNCH_FAILED;
    return STATUS_OK;
}

static enum status load(struct loaded_candidate *place, const struct sandbox *sandbox,
                        const struct message *order, struct error *error)
{
    const struct job *job = sandbox->job;
    struct candidate candidate;
    struct candidate_label label;
    struct recompiled_code code;
    record_read(order->record, label_members, &label);
    if (!label_find(label, job->rule, &candidate) ||
        (candidate.variant->recompile &&
         !recompiled_code_read(&code, record_get(order->record, "recompiled"), 0))) {
        error_format(error, "the worker was asked for a candidate that the rule does not have");
        return STATUS_DECLINED;
    }
    return load_code(place, sandbox, &candidate, candidate.variant->recompile ? &code : NULL, order,
                     error);
}

static void unload(struct loaded_candidate *place)
{
    if (place->module)
        driver.module_unload(place->module);
    variant_launch_clear(&place->prepared);
    *place = (struct loaded_candidate){0};
}

static struct loaded_candidate *find_place(struct loaded_candidates *loaded, int64_t number)
{
    struct loaded_candidate *oldest = loaded->places;
    for (struct loaded_candidate *place = loaded->places;
         place < loaded->places + LOADED_CANDIDATES_MAX; place++) {
        if (place->number == number)
            return place;
        if (place->last_use < oldest->last_use)
            oldest = place;
    }
    unload(oldest);
    return oldest;
}

enum status loaded_candidates_get(struct loaded_candidates *loaded, const struct sandbox *sandbox,
                                  const struct message *order,
                                  const struct variant_launch **prepared, struct error *error)
{
    int64_t number = record_integer(order->record, "number");
    *prepared = NULL;
    if (!number)
        return STATUS_OK;
    struct loaded_candidate *place = find_place(loaded, number);
    enum status status = place->number ? STATUS_OK : load(place, sandbox, order, error);
    if (status == STATUS_OK) {
        place->number = number;
        place->last_use = ++loaded->uses;
        *prepared = &place->prepared;
    }
    return status;
}

enum status loaded_candidates_add_reference(struct loaded_candidates *loaded,
                                            struct sandbox *sandbox, const struct message *order,
                                            struct error *error)
{
    struct candidate reference;
    candidate_first(&reference, sandbox->job->rule->reference, 0);
    unload(&loaded->reference);
    enum status status = load_code(&loaded->reference, sandbox, &reference, NULL, order, error);
    sandbox->reference = status == STATUS_OK ? &loaded->reference.prepared : NULL;
    return status;
}

void loaded_candidates_clear(struct loaded_candidates *loaded)
{
    unload(&loaded->reference);
    for (size_t i = 0; i < LOADED_CANDIDATES_MAX; i++)
        unload(&loaded->places[i]);
}
