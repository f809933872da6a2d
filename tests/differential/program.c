#include "tests/differential/program.h"

#include "policy/base/text.h"
#include "preload/tuner/compile/early_start.h"

#include <stdlib.h>
#include <string.h>

#define SYMBOL_FORMAT "candidate%u"
#define WAIT "griddepcontrol.wait;"

/* The host can run an empty statement, and the wait for the previous kernel. */
static bool has_inline_ptx(const char *source)
{
    static const char *const openings[] = {"asm(\"", "asm volatile(\""};
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        for (const char *at = source; (at = strstr(at, openings[i])); at++)
            if (at[strlen(openings[i])] != '"' && !text_after(at + strlen(openings[i]), WAIT))
                return true;
    return false;
}

/* Null where the device cannot run it. */
static const char *runnable_source(const struct worker *worker, const struct candidate *candidate)
{
    if (candidate->read_back_source)
        return candidate->read_back_source;
    return worker->device.is_simulated && has_inline_ptx(candidate->source) ? NULL
                                                                            : candidate->source;
}

static void append_source(struct text_builder *text, unsigned index, const char *plan,
                          const char *source)
{
    /* g++ leaves an inline function out if only a declaration in another namespace is used. */
    if (strstr(source, "vprintf("))
        text_append_format(text, "#ifdef KTUNE_SIM\nauto *print%u = vprintf;\n#endif\n", index);
    text_append_format(text, "#define " PTX_ENTRY_NAME " " SYMBOL_FORMAT "\n", index);
    text_append_format(text, "namespace plan%u {\n#line 1 \"%s\"\n%s\n}\n", index, plan, source);
    text_append_format(text, "using plan%u::" PTX_ENTRY_NAME ";\n#undef " PTX_ENTRY_NAME "\n",
                       index);
}

static char *translate(const struct ptx_kernel *parsed, struct candidate *candidate,
                       const struct input *input, struct error *error)
{
    static const uint64_t zeros[MOST_PARAMETER_SIZE];
    struct candidate_launch prepared;
    if (ptx_kernel_facts(parsed)->variable_count > 0 ||
        !candidate_prepare(candidate, input, zeros, &prepared))
        return NULL;
    struct ptx_launch launch = {.shape = prepared.launch.shape,
                                .arguments = prepared.launch.arguments,
                                .allocations = zeros,
                                .grid_changes = true,
                                .multiprocessors = 1};
    return ptx_emit(parsed, &launch, &(struct ptx_plan){0}, &candidate->read_back, error);
}

/* Where this fails, the candidate runs as it was emitted. */
static void read_back(struct candidate *candidate, unsigned index, const struct blob *ptx,
                      const struct input *input)
{
    char symbol[NAME_SIZE];
    struct error ignored = {0};
    snprintf(symbol, sizeof symbol, SYMBOL_FORMAT, index);
    struct ptx_kernel *parsed = ptx_kernel_new(ptx, 1, symbol, &ignored);
    char *source = parsed ? translate(parsed, candidate, input, &ignored) : NULL;
    if (source && !has_inline_ptx(source)) {
        candidate->read_back_source = source;
        candidate->traits |= 1U << TRAIT_READ_BACK;
    } else {
        free(source);
    }
    if (parsed)
        ptx_kernel_free(parsed);
    error_clear(&ignored);
}

static int compile_to_ptx(struct text_builder *text, const struct worker *worker, struct blob *ptx,
                          struct error *error)
{
    char *source = required(text_finish(text));
    struct nvrtc_job job = {.source = source,
                            .architecture = worker->device.architecture,
                            .fusing = FUSING_NONE,
                            .is_candidate = true,
                            .ptx = ptx};
    int status = nvrtc_compile(worker->real_nvrtc, &job, error);
    free(source);
    return status;
}

int program_read_back(struct candidates *candidates, const struct worker *worker,
                      const struct input *input, struct error *error)
{
    struct text_builder text = {0};
    struct blob ptx = {0};
    for (unsigned i = 0; i < candidates->count; i++)
        append_source(&text, i, candidates->items[i].plan, candidates->items[i].source);
    int status = compile_to_ptx(&text, worker, &ptx, error);
    if (status == 0 && worker->settings->prints_sources)
        fprintf(stderr, "// The candidates' PTX, which is read back:\n%s\n", ptx.data);
    for (unsigned i = 0; status == 0 && i < candidates->count; i++)
        read_back(&candidates->items[i], i, &ptx, input);
    blob_clear(&ptx);
    return status;
}

static int check_wait(const char *plan, unsigned index, const struct blob *ptx, int architecture,
                      struct error *error)
{
    static const char *const only_later[] = {"bra",   "ret;",   "exit;", "ld.global", "st.global",
                                             "atom.", "\tred.", "call",  "ld.u",      "st.u"};
    char symbol[NAME_SIZE];
    snprintf(symbol, sizeof symbol, SYMBOL_FORMAT, index);
    if (!early_start_is_safe(ptx, symbol, (unsigned)architecture))
        return error_set(error, "`%s` has a non-coherent load", plan);
    snprintf(symbol, sizeof symbol, ".entry " SYMBOL_FORMAT "(", index);
    const char *start = strstr(ptx->data, symbol), *wait = start ? strstr(start, WAIT) : NULL;
    if (!wait)
        return error_set(error, "`%s` has no wait", plan);
    for (size_t i = 0; i < COUNT_OF(only_later); i++)
        if (memmem(start, (size_t)(wait - start), only_later[i], strlen(only_later[i])))
            return error_set(error, "`%s` has `%s` before its wait", plan, only_later[i]);
    return 0;
}

int program_check_waits(const struct candidates *candidates, const struct worker *worker,
                        struct error *error)
{
    const struct candidate *items = candidates->items;
    struct text_builder text = {0};
    for (unsigned i = 0; i < candidates->count; i++)
        if (items[i].recompiled.overlaps)
            append_source(&text, i, items[i].plan, items[i].source);
    struct blob ptx = {0};
    int status = text.length ? compile_to_ptx(&text, worker, &ptx, error) : 0;
    for (unsigned i = 0; status == 0 && i < candidates->count; i++)
        if (items[i].recompiled.overlaps)
            status = check_wait(items[i].plan, i, &ptx, worker->device.architecture, error);
    blob_clear(&ptx);
    return status;
}

static char *join_runnable(const struct candidates *candidates, const struct worker *worker)
{
    struct text_builder text = {0};
    for (unsigned i = 0; i < candidates->count; i++) {
        const char *source = runnable_source(worker, &candidates->items[i]);
        if (source)
            append_source(&text, i, candidates->items[i].plan, source);
    }
    return required(text_finish(&text));
}

static int find_functions(struct candidates *candidates, const struct worker *worker,
                          struct error *error)
{
    for (unsigned i = 0; i < candidates->count; i++) {
        struct candidate *candidate = &candidates->items[i];
        char symbol[NAME_SIZE];
        snprintf(symbol, sizeof symbol, SYMBOL_FORMAT, i);
        if (runnable_source(worker, candidate) &&
            device_function(candidates->module, symbol, &candidate->function, error))
            return -1;
    }
    return 0;
}

int program_load(struct candidates *candidates, const struct worker *worker, enum fusing fusing,
                 struct error *error)
{
    struct blob cubin = {0};
    char *source = join_runnable(candidates, worker);
    struct nvrtc_job job = {.source = source,
                            .architecture = worker->device.architecture,
                            .fusing = fusing,
                            .is_candidate = true,
                            .cubin = &cubin};
    device_unload(candidates->module);
    candidates->module = NULL;
    bool failed = *source && (nvrtc_compile(worker->device_nvrtc, &job, error) ||
                              device_load(&cubin, &candidates->module, error) ||
                              find_functions(candidates, worker, error));
    blob_clear(&cubin);
    free(source);
    return failed ? -1 : 0;
}
