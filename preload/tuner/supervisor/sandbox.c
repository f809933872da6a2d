#include "preload/tuner/supervisor/sandbox.h"

#include "preload/common/clock.h"
#include "preload/common/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each process lies elsewhere, and about one in a hundred where the application's memory is. */
#define MAX_STARTS 5

/* A worker that takes longer to free a job's memory is ended. */
#define RELEASE_MS 1000

void sandbox_begin(struct sandbox *sandbox, const struct job *job)
{
    struct pollfd watch = {.fd = sandbox->channel.socket, .events = POLLRDHUP};
    if (sandbox->worker && poll(&watch, 1, 0) > 0)
        sandbox_stop(sandbox);
    *sandbox = (struct sandbox){
        .channel = sandbox->channel,
        .worker = sandbox->worker,
        .is_veteran = sandbox->worker != 0,
        .job = job,
    };
}

static int start_worker(struct sandbox *sandbox, struct error *error)
{
    struct process_plan plan;
    pid_t worker;
    int cause = process_plan(&plan, "/proc/self/exe", PROTOCOL_COMMAND, environ, false);
    if (!cause)
        cause = process_start(&plan, &worker);
    sandbox->channel.socket = process_finish(&plan, !cause);
    if (cause)
        return error_set(error, "cannot start the sandbox: %s", strerror(cause));
    sandbox->worker = worker;
    return 0;
}

int sandbox_start(struct sandbox *sandbox, double deadline, struct error *error)
{
    if (sandbox->has_job)
        return 0;
    if (!sandbox->worker && start_worker(sandbox, error) < 0)
        return -1;
    sandbox->has_job = true;
    /* A failure shows when the answer is read. */
    channel_send(&sandbox->channel, &sandbox->job->request, deadline);
    return 0;
}

/* Gives the signal that ended it, or 0. */
static int end_worker(struct sandbox *sandbox)
{
    int status = 0;
    kill(sandbox->worker, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(sandbox->worker, &status, 0));
    close(sandbox->channel.socket);
    sandbox->worker = 0;
    sandbox->is_veteran = false;
    sandbox->has_job = false;
    sandbox->is_ready = false;
    sandbox->ran_cooperative = false;
    sandbox->saw_mismatch = false;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

void sandbox_stop(struct sandbox *sandbox)
{
    if (sandbox->worker)
        end_worker(sandbox);
}

static enum status read_answer(struct sandbox *sandbox, double deadline, enum status on_death,
                               struct message *answer, struct error *error)
{
    enum channel_result result = channel_receive(&sandbox->channel, answer, deadline);
    enum status status = (enum status)record_integer(answer->record, "status");
    if (result == CHANNEL_TIMEOUT) {
        status = STATUS_SKIPPED;
        error_format(error, "the time for tuning ran out during its trial");
    } else if (result == CHANNEL_CLOSED) {
        bool was_waiting = sandbox->is_veteran && !sandbox->is_ready;
        int number = end_worker(sandbox);
        /* One that waits leaves when GPU memory gets short, and has not touched the job then. */
        status = was_waiting && !number ? STATUS_ADDRESS_TAKEN : on_death;
        /* A candidate can crash its worker, but these come from outside, as when memory is short.
         */
        sandbox->had_accident |= number == SIGKILL || number == SIGTERM;
        error_format(error, "the sandbox's process ended without an answer");
    } else if (status != STATUS_OK) {
        error_format(error, "%s", record_text_or(answer->record, "detail", ""));
        sandbox->had_accident |= record_flag(answer->record, "accidental");
        sandbox->saw_mismatch |= status == STATUS_MISMATCH;
    }
    if (result != CHANNEL_OK || status == STATUS_FAULT || status == STATUS_TIMEOUT ||
        status >= STATUS_DECLINED || record_flag(answer->record, "spent"))
        sandbox_stop(sandbox);
    return status;
}

static enum status await_worker(struct sandbox *sandbox, double deadline, struct error *error)
{
    enum status status = STATUS_ADDRESS_TAKEN;
    for (int starts = 0; status == STATUS_ADDRESS_TAKEN && starts < MAX_STARTS; starts++) {
        if (sandbox_start(sandbox, deadline, error) < 0)
            return STATUS_DECLINED;
        struct message answer;
        status = read_answer(sandbox, deadline, STATUS_DECLINED, &answer, error);
        json_object *times = record_get(answer.record, "times");
        if (record_length(times))
            sandbox->original_us = json_object_get_double(json_object_array_get_idx(times, 0));
        sandbox->uniform_inputs |= record_flag(answer.record, "uniform_inputs");
        if (record_flag(answer.record, "after_is_lost"))
            record_put_flag(sandbox->job->request.record, "after_is_lost", true);
        message_clear(&answer);
    }
    sandbox->is_ready = status == STATUS_OK;
    return status;
}

enum status sandbox_ask(struct sandbox *sandbox, const struct message *order, double deadline,
                        struct message *answer, struct error *error)
{
    *answer = MESSAGE_EMPTY;
    enum status status = sandbox->is_ready ? STATUS_OK : await_worker(sandbox, deadline, error);
    if (status != STATUS_OK)
        return status;
    channel_send(&sandbox->channel, order, deadline);
    return read_answer(sandbox, deadline, STATUS_FAULT, answer, error);
}

static bool release(struct sandbox *sandbox)
{
    json_object *order = json_object_new_object();
    record_put_integer(order, "order", ORDER_RELEASE);
    double deadline = clock_now_ms() + RELEASE_MS;
    struct message answer = MESSAGE_EMPTY;
    bool stays = channel_send_record(&sandbox->channel, order, deadline) == CHANNEL_OK &&
                 channel_receive(&sandbox->channel, &answer, deadline) == CHANNEL_OK &&
                 !record_flag(answer.record, "spent");
    message_clear(&answer);
    return stays;
}

void sandbox_end(struct sandbox *sandbox)
{
    const struct job *job = sandbox->job;
    bool may_stay = record_time(job->request.record, "linger_ms") > 0 && sandbox->is_ready &&
                    !sandbox->ran_cooperative && !job->capture.shape.cooperative &&
                    !sandbox->saw_mismatch;
    if (sandbox->has_job && !(may_stay && release(sandbox)))
        sandbox_stop(sandbox);
}
