#include "preload/cli/doctor/checks.h"

#include "preload/cli/doctor/child_checks.h"
#include "preload/tuner/compile/nvrtc_compile.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

static void check_gpu(struct checks *checks, json_object *gpu, int ordinal)
{
    char topic[32];
    snprintf(topic, sizeof topic, "GPU %d", ordinal);
    const char *name = record_text_or(gpu, "name", "");
    int cc = (int)record_integer(gpu, "cc");
    int64_t mode = record_integer(gpu, "compute_mode");
    if (!checks->cc)
        checks->cc = cc;
    if (mode == CU_COMPUTEMODE_PROHIBITED) {
        checks_print(checks, HEALTH_PROBLEM, topic,
                     "%s is in prohibited mode, so no program can use it; ask its administrator",
                     name);
    } else if (record_text(gpu, "obstacle")) {
        checks_print(checks, HEALTH_WARNING, topic, "%s: %s", name, record_text(gpu, "obstacle"));
    } else {
        checks_print(checks, HEALTH_OK, topic,
                     "%s, sm_%d, %d multiprocessors; neither MPS nor exclusive mode", name, cc,
                     (int)record_integer(gpu, "sms"));
        if (checks->free_gpu < 0)
            checks->free_gpu = ordinal;
    }
}

static void check_gpus(struct checks *checks, json_object *info)
{
    json_object *gpus = record_get(info, "gpus");
    if (!record_length(gpus))
        checks_print(checks, HEALTH_PROBLEM, "GPU",
                     "%s; see what nvidia-smi says, and check CUDA_VISIBLE_DEVICES",
                     record_text_or(info, "failure", "there is none"));
    for (size_t i = 0; i < record_length(gpus); i++)
        check_gpu(checks, json_object_array_get_idx(gpus, i), (int)i);
}

static void check_driver(struct checks *checks)
{
    json_object *info = check_in_child(driver_info, NULL, checks->seconds);
    int version = checks->driver_version = (int)record_integer(info, "version");
    if (version) {
        checks_print(checks, HEALTH_OK, "driver", "%s, for CUDA %d.%d",
                     record_text_or(info, "path", "loaded"), version / 1000, version % 1000 / 10);
        check_gpus(checks, info);
    } else {
        checks_print(checks, HEALTH_PROBLEM, "driver", "%s",
                     record_text_or(info, "failure", "it does not tell its version"));
    }
    json_object_put(info);
}

/* NVRTC opens a second library only once it compiles. */
static int compile_text(const struct nvrtc *nvrtc, const char *text, int cc, struct error *error)
{
    struct compilation compilation = {nvrtc, text, &(struct build_inputs){0},
                                      .cc = cc ? cc : NVRTC_COMMON_CC};
    struct message code = MESSAGE_EMPTY;
    int result = nvrtc_compile(&compilation, &code, error);
    message_clear(&code);
    if (result == 0)
        return 0;
    return error_set(error,
                     "%s cannot compile a trivial kernel: %s; set CUDA_HOME to a whole toolkit "
                     "that knows this GPU",
                     nvrtc->path ? nvrtc->path : "it", error_text(error));
}

static int nvrtc_info(const void *argument, json_object *answer, struct error *error)
{
    const struct checks *checks = argument;
    struct nvrtc nvrtc;
    if (nvrtc_open(&nvrtc, checks->driver_version, checks->cc, NULL, error) < 0)
        return -1;
    record_put_integer(answer, "major", nvrtc.major);
    record_put_integer(answer, "minor", nvrtc.minor);
    record_put_text(answer, "path", nvrtc.path);
    int result = compile_text(&nvrtc, "__global__ void trivial() {}\n", checks->cc, error);
    if (result == 0 && nvrtc.headers.count &&
        compile_text(&nvrtc, "#include <cuda_fp16.h>\n__global__ void trivial(__half *) {}\n",
                     checks->cc, error) == 0) {
        char *folder = realpath(nvrtc.headers.items[0], NULL);
        record_put_text(answer, "headers", folder);
        free(folder);
    }
    nvrtc_clear(&nvrtc);
    return result;
}

static void check_nvrtc(struct checks *checks)
{
    json_object *answer = check_in_child(nvrtc_info, checks, checks->seconds);
    const char *failure = record_text(answer, "failure");
    if (failure)
        checks_print(checks, checks->needs_nvrtc ? HEALTH_PROBLEM : HEALTH_WARNING, "NVRTC",
                     "%s (%s)", failure,
                     checks->needs_nvrtc
                         ? "the policy has variants that need it"
                         : "the policy `auto`, recompiling and .cu variants need it");
    else
        checks_print(checks, HEALTH_OK, "NVRTC", "%s, version %d.%d",
                     record_text_or(answer, "path", "loaded"), (int)record_integer(answer, "major"),
                     (int)record_integer(answer, "minor"));
    if (record_text(answer, "headers"))
        checks_print(checks, HEALTH_OK, "CUDA headers", "%s", record_text(answer, "headers"));
    else if (!failure)
        checks_print(checks, HEALTH_WARNING, "CUDA headers",
                     "NVRTC finds no cuda_fp16.h that compiles; for variants that include CUDA's "
                     "headers, set CUDA_HOME to a toolkit or install NVIDIA's pip package for the "
                     "runtime");
    json_object_put(answer);
}

static void check_sandbox(struct checks *checks)
{
    struct error error = {0};
    if (!checks->has_library || checks->free_gpu < 0)
        checks_print(checks, HEALTH_SKIPPED, "sandbox", "it needs %s",
                     checks->has_library ? "a GPU that two processes may share" : "the library");
    else if (self_test_run((unsigned)checks->free_gpu, checks->seconds, &error) == 0)
        checks_print(checks, HEALTH_OK, "sandbox",
                     "a launch on GPU %d was intercepted, replayed in a second process and tuned",
                     checks->free_gpu);
    else
        checks_print(checks, HEALTH_PROBLEM, "sandbox", "%s", error_text(&error));
    error_clear(&error);
}

void checks_of_machine(struct checks *checks)
{
    checks->free_gpu = -1;
    check_driver(checks);
    check_nvrtc(checks);
    check_sandbox(checks);
}
