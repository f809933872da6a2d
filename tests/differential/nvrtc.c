#include "tests/differential/nvrtc.h"

#include "policy/base/clock.h"
#include "preload/common/process.h"
#include "preload/ptx/ptx.h"
#include "tests/differential/test_kernel.h"

#include <dlfcn.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(nvrtcVersion) \
    X(nvrtcCreateProgram) \
    X(nvrtcDestroyProgram) \
    X(nvrtcCompileProgram) \
    X(nvrtcGetProgramLogSize) \
    X(nvrtcGetProgramLog) \
    X(nvrtcGetCUBINSize) \
    X(nvrtcGetCUBIN) \
    X(nvrtcGetPTXSize) \
    X(nvrtcGetPTX)
/* clang-format on */

struct nvrtc {
#define MEMBER(name) __typeof__(name) *(name);
    FUNCTIONS(MEMBER)
#undef MEMBER
    bool has_cache;
};

struct nvrtc *nvrtc_open(const char *path, struct error *error)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library) {
        error_format(error, "%s", dlerror());
        return NULL;
    }
    struct nvrtc *nvrtc = required(calloc(1, sizeof *nvrtc));
#define FIND(name) nvrtc->name = dlsym(library, #name);
    FUNCTIONS(FIND)
#undef FIND
    int major = 0, minor = 0;
    if (!nvrtc->nvrtcVersion || nvrtc->nvrtcVersion(&major, &minor)) {
        error_format(error, "%s is not NVRTC", path);
        free(nvrtc);
        return NULL;
    }
    nvrtc->has_cache = 100 * major + minor >= 1209;
    return nvrtc;
}

static void fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                  nvrtcResult (*get)(nvrtcProgram, char *), struct blob *blob)
{
    size_t size = 0;
    get_size(program, &size);
    *blob = (struct blob){required(calloc(size + 1, 1)), size};
    get(program, blob->data);
}

static nvrtcResult compile(const struct nvrtc *nvrtc, nvrtcProgram program,
                           const struct nvrtc_job *job)
{
    static const char *const fusing_options[] = {
        [FUSING_ALLOWED] = "--fmad=true",
        [FUSING_NONE] = "--fmad=false",
        [FUSING_NOT_BY_ASSEMBLER] = "--ptxas-options=--fmad=false",
    };
    static const char *const for_candidates[] = {PTX_NVRTC_OPTIONS};
    char architecture[32], include[PATH_MAX];
    snprintf(architecture, sizeof architecture, "-arch=%s_%d", job->cubin ? "sm" : "compute",
             job->architecture);
    const char *options[7 + COUNT_OF(for_candidates)] = {architecture, "-default-device", "-w",
                                                         fusing_options[job->fusing]};
    int count = 4;
    for (size_t i = 0; job->is_candidate && i < COUNT_OF(for_candidates); i++)
        options[count++] = for_candidates[i];
    if (job->include_path) {
        snprintf(include, sizeof include, "-I%s", job->include_path);
        options[count++] = include;
    }
    if (job->is_unoptimised)
        options[count++] = "-G";
    if (nvrtc->has_cache)
        options[count++] = "--no-cache";
    return nvrtc->nvrtcCompileProgram(program, count, options);
}

static int compile_here(const struct nvrtc *nvrtc, const struct nvrtc_job *job, struct error *error)
{
    nvrtcProgram program;
    if (nvrtc->nvrtcCreateProgram(&program, job->source, "kernel.cu", 0, NULL, NULL))
        return error_no_memory(error);
    nvrtcResult result = compile(nvrtc, program, job);
    if (result) {
        struct blob log;
        fetch(program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog, &log);
        error_format(error, "cannot compile:\n%.4000s", log.data);
        blob_clear(&log);
    }
    if (!result && job->ptx) {
        fetch(program, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX, job->ptx);
        job->ptx->size -= job->ptx->size > 0;
    }
    if (!result && job->cubin)
        fetch(program, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN, job->cubin);
    nvrtc->nvrtcDestroyProgram(&program);
    return result ? -1 : 0;
}

/* NVRTC would keep the candidates' options for the next original. */
static int compile_in_child(const struct nvrtc *nvrtc, const struct nvrtc_job *job,
                            struct error *error)
{
    struct blob *code = job->cubin ? job->cubin : job->ptx;
    struct child child = {0};
    struct message answer = MESSAGE_EMPTY;
    int cause = child_fork(&child);
    if (cause)
        return error_set(error, "cannot start the compiler: %s", strerror(cause));
    if (!child.process) {
        answer.record = json_object_new_object();
        if (compile_here(nvrtc, job, error))
            record_put_text(answer.record, "failure", error_text(error));
        answer.blob = *code;
        channel_send(&child.channel, &answer, CLOCK_NEVER);
        _exit(0);
    }
    bool has_answered = channel_receive(&child.channel, &answer, CLOCK_NEVER) == CHANNEL_OK;
    child_stop(&child, CLOCK_NEVER);
    const char *failure = has_answered ? record_text(answer.record, "failure") : "NVRTC crashed";
    int status = failure ? error_set(error, "%s", failure) : 0;
    *code = answer.blob;
    answer.blob = (struct blob){0};
    message_clear(&answer);
    return status;
}

int nvrtc_compile(const struct nvrtc *nvrtc, const struct nvrtc_job *job, struct error *error)
{
    return (job->is_candidate ? compile_in_child : compile_here)(nvrtc, job, error);
}
