#include "preload/tuner/worker/shelf.h"

#include "preload/common/decision.h"
#include "preload/tuner/worker/lookup.h"
#include "preload/tuner/worker/variables.h"

#include <stdlib.h>

static int find_function(const struct bench *bench, const struct candidate *candidate,
                         CUmodule module, const char *symbol, CUfunction *function,
                         struct error *error)
{
    if (symbol)
        return lookup_symbol(module, symbol, function, error);
    if (!candidate->variant->kernel) {
        const struct kernel_names *names = bench->job->names;
        const char *patterns[] = {bench->job->capture.symbol, kernel_names_instance(names),
                                  kernel_names_plain(names), NULL};
        return lookup_patterns(module, patterns, function, error);
    }
    char *kernel = candidate_kernel(candidate);
    int result = kernel ? lookup_patterns(module, (const char *[]){kernel, NULL}, function, error)
                        : error_no_memory(error);
    free(kernel);
    return result;
}

static int check_variables(const struct capture *capture, CUmodule module, struct error *error)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < capture->region_count; i++)
        if (capture->regions[i].variable)
            result = binding_check_variables(
                module, &(struct text_list){.items = &capture->regions[i].variable, .count = 1},
                error);
    return result;
}

/* The application may read such a variable only at its end, or only in another kernel. */
static int check_namesakes(const struct blob *image, CUmodule application, struct error *error)
{
    struct text_list names = {0};
    variables_list(image, &names);
    int result =
        names.failed ? error_no_memory(error) : binding_check_variables(application, &names, error);
    text_list_clear(&names);
    return result;
}

static enum status load(struct place *place, const struct bench *bench, const struct message *order,
                        struct error *error)
{
    const struct job *job = bench->job;
    struct candidate candidate;
    if (!decision_get_candidate(order->record, "variant", job->rule, &candidate)) {
        error_format(error, "the worker was asked for a candidate that the rule does not have");
        return STATUS_DECLINED;
    }
    const struct variant *variant = candidate.variant;
    CUmodule module = bench->original.module;
    if (variant->source) {
        CUresult result = driver.module_load_data(&module, order->blob.data);
        if (driver_check(result, "load its code", error) < 0)
            return result == CUDA_ERROR_OUT_OF_MEMORY ? STATUS_DECLINED : STATUS_COMPILE_FAILED;
        place->module = module;
    }
    CUfunction function = NULL;
    if ((variant->source || variant->kernel) &&
        find_function(bench, &candidate, module, record_text(order->record, "function"), &function,
                      error) < 0)
        return STATUS_COMPILE_FAILED;
    if (place->module && (check_variables(&job->capture, module, error) < 0 ||
                          check_namesakes(&order->blob, bench->original.module, error) < 0))
        return STATUS_MISMATCH;
    if (binding_fill(&place->binding, job->rule, &candidate, function, &bench->original, error) < 0)
        return STATUS_LAUNCH_FAILED;
    return STATUS_OK;
}

static void vacate(struct place *place)
{
    if (place->module)
        driver.module_unload(place->module);
    binding_clear(&place->binding);
    *place = (struct place){0};
}

static struct place *find_place(struct shelf *shelf, int64_t entrant)
{
    struct place *oldest = shelf->places;
    for (struct place *place = shelf->places; place < shelf->places + SHELF_PLACES; place++) {
        if (place->entrant == entrant)
            return place;
        if (place->last_use < oldest->last_use)
            oldest = place;
    }
    vacate(oldest);
    return oldest;
}

enum status shelf_get(struct shelf *shelf, const struct bench *bench, const struct message *order,
                      const struct binding **binding, struct error *error)
{
    int64_t entrant = record_integer(order->record, "entrant");
    *binding = NULL;
    if (!entrant)
        return STATUS_OK;
    struct place *place = find_place(shelf, entrant);
    enum status status = place->entrant ? STATUS_OK : load(place, bench, order, error);
    if (status == STATUS_OK) {
        place->entrant = entrant;
        place->last_use = ++shelf->uses;
        *binding = &place->binding;
    }
    return status;
}

void shelf_clear(struct shelf *shelf)
{
    for (size_t i = 0; i < SHELF_PLACES; i++)
        vacate(&shelf->places[i]);
}
