#include "preload/tuner/compile/recompiler.h"

#include <stdlib.h>

/* The value of a stored option such as `--fmad false` or `-dlcm=cg`, or null. */
static const char *stored_value(const struct text_list *words, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; i < words->count; i++) {
        const char *rest = text_after(words->items[i] + strspn(words->items[i], "-"), name);
        if (rest && *rest == '=')
            value = rest + 1;
        else if (rest && !*rest && i + 1 < words->count)
            value = words->items[i + 1];
    }
    return value;
}

/* Of the application's options, those that bear on results hold for the candidates too. */
static void list_options(struct text_list *options, const struct found_ptx *found, int64_t cc)
{
    static const char *const caching[] = {"dlcm", "def-load-cache",  "flcm", "force-load-cache",
                                          "dscm", "def-store-cache", "fscm", "force-store-cache"};
    static const char *const always[] = {"-std=c++17", "-w", PTX_NVRTC_OPTIONS};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        text_list_add(options, strdup(always[i]));
    if (found->is_specific)
        text_list_add(options, text_format("-arch=sm_%da", (int)cc));
    if (text_equals(stored_value(&found->options, "fmad"), "false"))
        text_list_add(options, strdup("--fmad=false"));
    for (size_t i = 0; i < COUNT_OF(caching); i++) {
        const char *value = stored_value(&found->options, caching[i]);
        if (value)
            text_list_add(options, text_format("--ptxas-options=%s%s=%s", i % 2 ? "--" : "-",
                                               caching[i], value));
    }
}

static int describe_launch(struct recompiler *recompiler, const struct job *job,
                           struct error *error)
{
    const struct capture *capture = &job->capture;
    const struct ptx_facts *facts = ptx_kernel_facts(recompiler->kernel);
    if (facts->parameter_count != capture->layout.count ||
        (facts->parameter_count && memcmp(facts->parameter_sizes, capture->layout.sizes,
                                          facts->parameter_count * sizeof(size_t)) != 0))
        return error_set(error, "its PTX has other parameters than the kernel that runs");
    recompiler->allocations = calloc(facts->pointer_count + 1, sizeof *recompiler->allocations);
    for (size_t i = 0; recompiler->allocations && i < facts->pointer_count; i++)
        recompiler->allocations[i] =
            1 + subkey_find_group(&capture->subkey, facts->pointers[i].field);
    recompiler->variables = json_object_new_array();
    for (size_t i = 0; i < facts->variable_count; i++)
        record_append(recompiler->variables, json_object_new_string(facts->variables[i].symbol));
    recompiler->launch = (struct ptx_launch){
        .shape = capture->shape,
        .arguments = job->arguments,
        .allocations = recompiler->allocations,
        .changing = capture->subkey.changing,
        .changing_count = capture->subkey.changing_count,
        .grid_changes = capture->subkey.grid_changes,
        .multiprocessors = (unsigned)capture->device.sms,
    };
    list_options(&recompiler->inputs.options, &recompiler->found, capture->device.cc);
    return recompiler->allocations && !recompiler->inputs.options.failed ? 0
                                                                         : error_no_memory(error);
}

int recompiler_read(struct recompiler *recompiler, const struct blob *image, const char *symbol,
                    unsigned cc, struct error *error)
{
    struct found_ptx *found = &recompiler->found;
    *recompiler = (struct recompiler){0};
    if (find_ptx(image, symbol, cc, found, error) < 0)
        return -1;
    recompiler->kernel = ptx_kernel_new(found->texts, found->text_count, symbol, error);
    return recompiler->kernel
               ? 0
               : error_set(error, "its PTX cannot be translated: %s", error_text(error));
}

int recompiler_open(struct recompiler *recompiler, const struct job *job, struct error *error)
{
    const struct capture *capture = &job->capture;
    if (recompiler_read(recompiler, &job->request.message.blob, capture->symbol,
                        (unsigned)capture->device.cc, error) < 0)
        return -1;
    return describe_launch(recompiler, job, error);
}

json_object *recompiler_list_write_only(const struct recompiler *recompiler)
{
    const struct ptx_facts *facts = ptx_kernel_facts(recompiler->kernel);
    void *const *arguments = recompiler->launch.arguments;
    json_object *list = json_object_new_array();
    for (size_t i = 0; !facts->reads_elsewhere && i < facts->pointer_count; i++) {
        bool is_read = false;
        for (size_t j = 0; j < facts->pointer_count; j++)
            is_read |= facts->pointers[j].is_read &&
                       (recompiler->allocations[j] == recompiler->allocations[i] ||
                        !recompiler->allocations[j]);
        if (facts->pointers[i].is_written && !is_read)
            record_append(list, json_object_new_uint64(
                                    recompiled_field_value(arguments, facts->pointers[i].field)));
    }
    return list;
}

void recompiler_clear(struct recompiler *recompiler)
{
    if (recompiler->kernel)
        ptx_kernel_free(recompiler->kernel);
    found_ptx_clear(&recompiler->found);
    free(recompiler->allocations);
    json_object_put(recompiler->variables);
    build_inputs_clear(&recompiler->inputs);
    *recompiler = (struct recompiler){0};
}

struct recompiled_source *recompiler_emit(const struct recompiler *recompiler,
                                          const struct ptx_plan *plan)
{
    struct recompiled_source *source = calloc(1, sizeof *source);
    if (!source)
        return NULL;
    struct error error = {0};
    source->plan = *plan;
    source->code.plan = source->plan_text = ptx_plan_text(plan);
    source->code.variables = recompiler->variables;
    source->text =
        ptx_emit(recompiler->kernel, &recompiler->launch, plan, &source->code.launch, &error);
    error_clear(&error);
    if (source->text && source->plan_text)
        return source;
    recompiled_source_free(source);
    return NULL;
}

void recompiled_source_free(struct recompiled_source *source)
{
    if (!source)
        return;
    free(source->plan_text);
    free(source->text);
    free(source);
}
