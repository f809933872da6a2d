#include "preload/cli/doctor/self_test.h"

#include "policy/base/file.h"
#include "preload/cli/doctor/driver_info.h"
#include "preload/cli/preload_environment.h"
#include "preload/common/options.h"
#include "preload/tuner/worker/gpu_ops.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BYTES 65536
#define OPEN_FOLDERS 8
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
    if (probe_load_driver(error) < 0)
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
    check_answer(launch_kernel, &ordinal);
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

/* 1 for an event that decides nothing. */
static int judge_event(json_object *event, struct error *error)
{
    const char *kind = record_text_or(event, "event", "");
    if (strcmp(kind, "declined") == 0)
        return error_set(error, "%s", record_text_or(event, "reason", ""));
    json_object *candidates = record_get(event, "candidates");
    if (strcmp(kind, "tuned") != 0 || !record_length(candidates))
        return 1;
    json_object *candidate = json_object_array_get_idx(candidates, 0);
    if (strcmp(record_text_or(candidate, "status", ""), "ok") == 0)
        return 0;
    return error_set(error, "a correct candidate was rejected: %s",
                     record_text_or(candidate, "detail", ""));
}

static int judge_trace(const char *folder, struct error *error)
{
    char *path = text_path(folder, TRACE);
    struct blob trace = {0};
    if (path)
        file_read(path, &trace);
    free(path);
    int result = 1;
    for (char *rest = trace.data; rest && result > 0;) {
        json_object *event = record_parse(strsep(&rest, "\n"));
        result = judge_event(event, error);
        json_object_put(event);
    }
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

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int self_test_run(unsigned ordinal, unsigned seconds, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    /* The variables that name the files give those characters a meaning. */
    if (!parent || *parent != '/' || strpbrk(parent, "%:"))
        parent = "/tmp";
    struct self_test test = {ordinal, text_path(parent, "ktune-doctor-XXXXXX")};
    int result;
    if (test.folder && mkdtemp(test.folder)) {
        result = perform(&test, seconds, error);
        nftw(test.folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    } else {
        result =
            error_set(error, "cannot make a folder in %s: %s; set TMPDIR", parent, strerror(errno));
    }
    free(test.folder);
    return result;
}
