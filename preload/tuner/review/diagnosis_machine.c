#include "preload/tuner/compile/nvrtc.h"
#include "preload/tuner/review/diagnosis.h"
#include "preload/tuner/review/probe.h"
#include "preload/tuner/review/rehearsal.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define CAPTURE_REMEDY "run the application with KTUNE_MODE=capture, and then `ktune tune`"

static void check_gpu(struct diagnosis *diagnosis, json_object *gpu, int ordinal)
{
    char topic[32];
    snprintf(topic, sizeof topic, "GPU %d", ordinal);
    const char *name = record_text_or(gpu, "name", "");
    int cc = (int)record_integer(gpu, "cc");
    int64_t mode = record_integer(gpu, "compute_mode");
    if (!diagnosis->cc)
        diagnosis->cc = cc;
    if (mode == CU_COMPUTEMODE_PROHIBITED) {
        diagnosis_say(diagnosis, HEALTH_PROBLEM, topic,
                      "%s is in prohibited mode, so no program can use it; ask its administrator",
                      name);
    } else if (record_flag(gpu, "mps")) {
        diagnosis_say(
            diagnosis, HEALTH_WARNING, topic,
            "%s is under MPS, where a trial's fault would reach other programs; " CAPTURE_REMEDY
            " without MPS",
            name);
    } else if (mode != CU_COMPUTEMODE_DEFAULT) {
        diagnosis_say(
            diagnosis, HEALTH_WARNING, topic,
            "%s is in exclusive-process mode, and trials need a second process; " CAPTURE_REMEDY,
            name);
    } else {
        diagnosis_say(diagnosis, HEALTH_OK, topic,
                      "%s, sm_%d, %d multiprocessors; neither MPS nor exclusive mode", name, cc,
                      (int)record_integer(gpu, "sms"));
        if (diagnosis->free_gpu < 0)
            diagnosis->free_gpu = ordinal;
    }
}

static void check_gpus(struct diagnosis *diagnosis, json_object *machine)
{
    json_object *gpus = record_get(machine, "gpus");
    if (!record_length(gpus))
        diagnosis_say(diagnosis, HEALTH_PROBLEM, "GPU",
                      "%s; see what nvidia-smi says, and check CUDA_VISIBLE_DEVICES",
                      record_text_or(machine, "failure", "there is none"));
    for (size_t i = 0; i < record_length(gpus); i++)
        check_gpu(diagnosis, json_object_array_get_idx(gpus, i), (int)i);
}

static void check_driver(struct diagnosis *diagnosis)
{
    json_object *machine = probe_run(probe_machine, NULL, diagnosis->seconds);
    int version = diagnosis->driver_version = (int)record_integer(machine, "version");
    if (version) {
        diagnosis_say(diagnosis, HEALTH_OK, "driver", "%s, for CUDA %d.%d",
                      record_text_or(machine, "path", "loaded"), version / 1000,
                      version % 1000 / 10);
        check_gpus(diagnosis, machine);
    } else {
        diagnosis_say(diagnosis, HEALTH_PROBLEM, "driver", "%s",
                      record_text_or(machine, "failure", "it does not tell its version"));
    }
    json_object_put(machine);
}

/* NVRTC opens a second library only once it compiles. */
static int compile_text(const struct nvrtc *nvrtc, const char *text, int cc, struct error *error)
{
    struct text_list options = {0};
    if (cc)
        text_list_add(&options, text_format("-arch=sm_%d", cc));
    for (size_t i = 0; i < nvrtc->headers.count; i++)
        text_list_add(&options, text_format("--include-path=%s", nvrtc->headers.items[i]));
    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtc->create(&program, text, "doctor.cu", 0, NULL, NULL);
    if (result == NVRTC_SUCCESS)
        result = nvrtc->compile(program, (int)options.count, (const char *const *)options.items);
    if (program)
        nvrtc->destroy(&program);
    text_list_clear(&options);
    if (result == NVRTC_SUCCESS)
        return 0;
    return error_set(error,
                     "%s cannot compile a trivial kernel: %s; set CUDA_HOME to a whole toolkit "
                     "that knows this GPU",
                     nvrtc->path ? nvrtc->path : "it", nvrtc->error_text(result));
}

static int probe_nvrtc(const void *argument, json_object *answer, struct error *error)
{
    const struct diagnosis *diagnosis = argument;
    struct nvrtc nvrtc;
    if (nvrtc_open(&nvrtc, diagnosis->driver_version, NULL, error) < 0)
        return -1;
    record_put_integer(answer, "major", nvrtc.major);
    record_put_integer(answer, "minor", nvrtc.minor);
    record_put_text(answer, "path", nvrtc.path);
    int result = compile_text(&nvrtc, "__global__ void trivial() {}\n", diagnosis->cc, error);
    if (result == 0 && nvrtc.headers.count &&
        compile_text(&nvrtc, "#include <cuda_fp16.h>\n__global__ void trivial(__half *) {}\n",
                     diagnosis->cc, error) == 0) {
        char *folder = realpath(nvrtc.headers.items[0], NULL);
        record_put_text(answer, "headers", folder);
        free(folder);
    }
    nvrtc_clear(&nvrtc);
    return result;
}

static void check_nvrtc(struct diagnosis *diagnosis)
{
    json_object *answer = probe_run(probe_nvrtc, diagnosis, diagnosis->seconds);
    const char *failure = record_text(answer, "failure");
    if (failure)
        diagnosis_say(diagnosis, diagnosis->needs_nvrtc ? HEALTH_PROBLEM : HEALTH_WARNING, "NVRTC",
                      "%s (%s)", failure,
                      diagnosis->needs_nvrtc ? "the policy has variants that need it"
                                             : "only variants from a .cu file need it");
    else
        diagnosis_say(diagnosis, HEALTH_OK, "NVRTC", "%s, version %d.%d",
                      record_text_or(answer, "path", "loaded"),
                      (int)record_integer(answer, "major"), (int)record_integer(answer, "minor"));
    if (record_text(answer, "headers"))
        diagnosis_say(diagnosis, HEALTH_OK, "CUDA headers", "%s", record_text(answer, "headers"));
    else if (!failure)
        diagnosis_say(diagnosis, HEALTH_WARNING, "CUDA headers",
                      "NVRTC finds no cuda_fp16.h that compiles; for variants that include CUDA's "
                      "headers, set CUDA_HOME to a toolkit or install NVIDIA's pip package for the "
                      "runtime");
    json_object_put(answer);
}

static void check_sandbox(struct diagnosis *diagnosis)
{
    struct error error = {0};
    if (!diagnosis->has_library || diagnosis->free_gpu < 0)
        diagnosis_say(diagnosis, HEALTH_SKIPPED, "sandbox", "it needs %s",
                      diagnosis->has_library ? "a GPU that two processes may share"
                                             : "the library");
    else if (rehearsal_run((unsigned)diagnosis->free_gpu, diagnosis->seconds, &error) == 0)
        diagnosis_say(diagnosis, HEALTH_OK, "sandbox",
                      "a launch on GPU %d was intercepted, replayed in a second process and tuned",
                      diagnosis->free_gpu);
    else
        diagnosis_say(diagnosis, HEALTH_PROBLEM, "sandbox", "%s", error_text(&error));
    error_clear(&error);
}

void diagnosis_of_machine(struct diagnosis *diagnosis)
{
    diagnosis->free_gpu = -1;
    check_driver(diagnosis);
    check_nvrtc(diagnosis);
    check_sandbox(diagnosis);
}
