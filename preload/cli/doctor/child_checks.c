#include "preload/cli/doctor/child_checks.h"

#include "preload/cli/preload_environment.h"
#include "preload/common/options.h"
#include "preload/common/paths.h"
#include "preload/common/process.h"
#include "preload/cuda/gpu.h"
#include "preload/tuner/worker/gpu_ops.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

json_object *check_in_child(child_body *body, const void *argument, unsigned seconds)
{
    return ask_child(body, argument, seconds, ", or raise --timeout");
}

static json_object *describe_gpu(int ordinal)
{
    CUdevice device = 0;
    char name[256] = "";
    if (driver.device_get(&device, ordinal) == CUDA_SUCCESS)
        driver.device_get_name(name, sizeof name - 1, device);
    int major = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    json_object *gpu = json_object_new_object();
    record_put_text(gpu, "name", name);
    record_put_integer(gpu, "cc", 10 * major + minor);
    record_put_integer(gpu, "sms",
                       driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    record_put_text(gpu, "obstacle", gpu_obstacle(device, true));
    record_put_integer(gpu, "compute_mode",
                       driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE));
    return gpu;
}

int driver_info(const void *argument, json_object *answer, struct error *error)
{
    (void)argument;
    if (driver_open(NULL, error) < 0)
        return -1;
    int version = 0;
    driver.get_version(&version);
    record_put_integer(answer, "version", version);
    char *path = paths_object((void *)driver.init);
    record_put_text(answer, "path", path);
    free(path);
    int count = 0;
    if (driver_check(driver.init(0), "start the driver", error) < 0 ||
        driver_check(driver.device_get_count(&count), "count the GPUs", error) < 0)
        return -1;
    json_object *gpus = json_object_new_array();
    for (int ordinal = 0; ordinal < count; ordinal++)
        record_append(gpus, describe_gpu(ordinal));
    record_put(answer, "gpus", gpus);
    return 0;
}

#define BUFFER_BYTES 65536

#define TRACE "trace.jsonl"
#define POLICY "ktune.yaml"

static const char policy_text[] =
    "kernels: [{match: ktune_fill_pattern, variants: [{block: 128}]}]\n";

struct self_test {
    unsigned ordinal;
    char *folder;
};

static int launch_kernel(const void *argument, json_object *answer, struct error *error)
{
    (void)answer;
    if (driver_open(NULL, error) < 0)
        return -1;
    CUdevice device = 0;
    CUcontext context = NULL;
    CUresult result = driver.init(0);
    if (result == CUDA_SUCCESS)
        result = driver.device_get(&device, (int)*(const unsigned *)argument);
    if (result == CUDA_SUCCESS)
        result = driver.primary_retain(&context, device);
    if (result == CUDA_SUCCESS)
        result = driver.context_push(context);
    static struct gpu_ops ops;
    CUdeviceptr buffer;
    if (driver_check(result, "open a context on the GPU", error) < 0 ||
        gpu_ops_open(&ops, device, error) < 0 ||
        driver_check(driver.memory_allocate(&buffer, BUFFER_BYTES), "allocate GPU memory", error) <
            0)
        return -1;
    gpu_ops_fill(&ops, buffer, 0, BUFFER_BYTES);
    gpu_ops_fill_pattern(&ops, buffer, BUFFER_BYTES);
    return gpu_ops_finish(&ops, error);
}

void self_test_launch(unsigned ordinal)
{
    ask_child_answer(launch_kernel, &ordinal);
}

/* Takes the value over. */
static bool set_variable(const char *name, char *value)
{
    bool done = value && setenv(name, value, 1) == 0;
    free(value);
    return done;
}

/* The user's limit on memory stays, since it would stop their tuning too. */
static bool set_variables(const struct self_test *test)
{
    for (const struct option *option = option_table; option->variable; option++)
        if (strcmp(option->variable, "KTUNE_MAX_MEMORY") != 0 || !options_get()->max_memory)
            unsetenv(option->variable);
    return set_variable("KTUNE_POLICY", text_path(test->folder, POLICY)) &&
           set_variable("KTUNE_TRACE", text_path(test->folder, TRACE)) &&
           set_variable("KTUNE_CACHE_DIR", text_path(test->folder, "cache")) &&
           set_variable("KTUNE_LOG", strdup("error"));
}

static int become_application(const void *argument, json_object *answer, struct error *error)
{
    (void)answer;
    const struct self_test *test = argument;
    char number[16];
    snprintf(number, sizeof number, "%u", test->ordinal);
    if (preload_environment_set(error) < 0)
        return -1;
    if (set_variables(test))
        execl("/proc/self/exe", "ktune", "doctor", SELF_TEST_WORD, number, (char *)NULL);
    return error_set(error, "cannot start the application: %s", strerror(errno));
}

/* 1 for an event that decides nothing. Takes the event over. */
static int judge_event(json_object *event, struct error *error)
{
    struct decision decision;
    decision_read(&decision, (struct message){.record = event});
    int result = !decision.candidate_count;
    if (text_equals(record_text(event, "event"), "declined"))
        result = error_set(error, "%s", record_text_or(event, "reason", ""));
    else if (result == 0 && decision.candidates->status != STATUS_OK)
        result = error_set(error, "a correct candidate was rejected: %s",
                           text_or_empty(decision.candidates->detail));
    decision_clear(&decision);
    return result;
}

static int judge_trace(const char *folder, struct error *error)
{
    char *path = text_path(folder, TRACE);
    struct blob trace = {0};
    if (path)
        file_read(path, &trace);
    free(path);
    int result = 1;
    for (char *rest = trace.data; rest && result > 0;)
        result = judge_event(record_parse(strsep(&rest, "\n")), error);
    blob_clear(&trace);
    return result > 0 ? error_set(error, "the preloaded library did not tune the launch") : result;
}

static int perform(const struct self_test *test, unsigned seconds, struct error *error)
{
    char *policy = text_path(test->folder, POLICY);
    bool written = policy && file_publish(policy, S_IRUSR, policy_text, "", 0) == 0;
    free(policy);
    if (!written)
        return error_set(error, "cannot write to %s: %s", test->folder, strerror(errno));
    json_object *answer = check_in_child(become_application, test, seconds);
    const char *failure = record_text(answer, "failure");
    int result = failure ? error_set(error, "%s", failure) : judge_trace(test->folder, error);
    json_object_put(answer);
    return result;
}

int self_test_run(unsigned ordinal, unsigned seconds, struct error *error)
{
    struct self_test test = {ordinal, paths_make_temporary(error)};
    int result = test.folder ? perform(&test, seconds, error) : -1;
    paths_remove_temporary(test.folder);
    return result;
}
