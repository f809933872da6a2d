#include "preload/tuner/compile/build.h"

#include "policy/base/clock.h"
#include "policy/base/hash.h"
#include "preload/cache/source_hash.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The worker, whose delays would spoil the times, and the application come first. */
#define NICENESS 5

size_t builder_width(void)
{
    cpu_set_t cores;
    int count =
        sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : BUILDER_MAX_WIDTH;
    return count < BUILDER_MAX_WIDTH ? (size_t)count : BUILDER_MAX_WIDTH;
}

void builder_begin(struct builder *builder, const struct job *job)
{
    struct error error = {0};
    builder->job = job;
    builder->knows_sources = source_hash(job->rule, &builder->sources, &error) == 0;
    /* The application may since have loaded a package that has NVRTC. */
    builder->has_looked = builder->has_nvrtc;
    error_clear(&error);
}

void builder_clear(struct builder *builder)
{
    build_cache_clear(&builder->cache);
    nvrtc_clear(&builder->nvrtc);
    error_clear(&builder->absence);
}

static bool find_nvrtc(struct builder *builder)
{
    json_object *request = builder->job->request.record;
    if (!builder->has_looked)
        builder->has_nvrtc =
            nvrtc_open(&builder->nvrtc, (int)record_integer(request, "driver_version"),
                       record_get(request, "packages"), &builder->absence) == 0;
    builder->has_looked = true;
    return builder->has_nvrtc;
}

static void fail(struct build *build, const char *cause, bool accidental)
{
    message_clear(&build->code);
    build->code.record = json_object_new_object();
    record_put_text(build->code.record, "failure", cause);
    record_put_flag(build->code.record, "accidental", accidental);
}

static _Noreturn void compile_and_exit(struct build *build, const struct compilation *compilation,
                                       int socket, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    if (socket != CHANNEL_DESCRIPTOR)
        close(CHANNEL_DESCRIPTOR);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    struct error error = {0};
    build->code.record = json_object_new_object();
    if (nvrtc_compile(compilation, &build->code, &error) < 0)
        fail(build, error_text(&error),
             !error.message || record_flag(build->code.record, "accidental"));
    channel_send(&(struct channel){.socket = socket}, &build->code, CLOCK_NEVER);
    _exit(0);
}

static int start_compiler(struct build *build, const struct compilation *compilation)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return errno;
    pid_t parent = getpid();
    pid_t process = fork();
    int cause = process < 0 ? errno : 0;
    if (process == 0)
        compile_and_exit(build, compilation, sockets[1], parent);
    close(sockets[1]);
    if (cause) {
        close(sockets[0]);
        return cause;
    }
    build->process = process;
    build->socket = sockets[0];
    return 0;
}

static void fail_to(struct build *build, const char *action, const char *object, int cause)
{
    struct error error = {0};
    error_format(&error, "cannot %s %s: %s", action, object, strerror(cause));
    fail(build, error_text(&error), true);
    error_clear(&error);
}

void build_compile(struct build *build, const struct compilation *compilation)
{
    *build = (struct build){.code = MESSAGE_EMPTY};
    if (access(compilation->inputs->source, R_OK) < 0) {
        fail_to(build, "read", compilation->inputs->source, errno);
        return;
    }
    int cause = start_compiler(build, compilation);
    if (cause) {
        fail_to(build, "start", "the compiler", cause);
        record_put_flag(build->code.record, "unanswered", true);
    }
}

/* A candidate's bytes name its variant by an address, which holds since the policy stays loaded. */
static uint64_t label_of(const struct builder *builder, const struct candidate *candidate)
{
    const struct job *job = builder->job;
    uint64_t label = hash_bytes(builder->sources, candidate, sizeof *candidate);
    label = hash_bytes(label, &job->capture.device.cc, sizeof job->capture.device.cc);
    if (!candidate->variant->kernel)
        label = hash_text(label, kernel_names_instance(job->names));
    return builder->knows_sources ? label : 0;
}

void build_start(struct build *build, struct builder *builder, const struct candidate *candidate)
{
    *build = (struct build){.code = MESSAGE_EMPTY};
    uint64_t label = label_of(builder, candidate);
    if (!candidate->variant->source || build_cache_get(&builder->cache, label, &build->code))
        return;
    const struct job *job = builder->job;
    struct build_inputs inputs;
    if (build_inputs_fill(&inputs, job->rule, candidate) < 0) {
        fail(build, error_text(&(struct error){0}), true);
    } else if (!inputs.compiled) {
        if (file_read(inputs.source, &build->code.blob) < 0)
            fail_to(build, "read", inputs.source, errno);
    } else if (!find_nvrtc(builder)) {
        fail(build, error_text(&builder->absence), true);
    } else {
        build_compile(build, &(struct compilation){&builder->nvrtc, candidate, &inputs, job->names,
                                                   job->capture.device.cc});
        build->label = label;
    }
    build_inputs_clear(&inputs);
}

static void stop(struct build *build)
{
    if (!build->process)
        return;
    kill(build->process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(build->process, NULL, 0));
    close(build->socket);
    build->process = 0;
}

bool build_finish(struct build *build, struct builder *builder, double deadline)
{
    if (!build->process)
        return true;
    struct channel channel = {.socket = build->socket, .abandoned = builder->abandoned};
    enum channel_result result = channel_receive(&channel, &build->code, deadline);
    stop(build);
    if (result == CHANNEL_CLOSED) {
        fail(build, "the compiler's process ended without an answer", true);
        record_put_flag(build->code.record, "unanswered", true);
    }
    if (result == CHANNEL_OK && build->label && !record_flag(build->code.record, "accidental"))
        build_cache_put(&builder->cache, build->label, &build->code);
    return result != CHANNEL_TIMEOUT;
}

void build_clear(struct build *build)
{
    stop(build);
    message_clear(&build->code);
}
