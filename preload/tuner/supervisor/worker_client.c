#include "preload/tuner/supervisor/worker_client.h"

#include "policy/base/clock.h"
#include "preload/tuner/protocol.h"
#include "preload/tuner/supervisor/requester.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

/* Each process lies elsewhere, and about one in a hundred where the application's memory is. */
#define MAX_STARTS 5

/* A worker that takes longer to free a job's memory is ended. */
#define RELEASE_MS 1000

/* About what a new context keeps the application's kernels from running. */
#define CONTEXT_MS 10

#define LOOK_MS 10

/* The application may have changed CUDA_VISIBLE_DEVICES since CUDA read it. A worker that does not
 * see the GPU is followed by one that names it, as a whole GPU and then as a MIG instance. */
static const char *const gpu_prefixes[] = {NULL, "GPU-", "MIG-"};

static bool has_targets(const struct capture *capture)
{
    for (size_t i = 0; i < capture->buffer_count; i++)
        if (capture->buffers[i].field == BUFFER_TARGET)
            return true;
    return false;
}

void worker_client_begin(struct worker_client *client, const struct job *job)
{
    struct pollfd watch = {.fd = client->worker.channel.socket, .events = POLLRDHUP};
    if (client->worker.process && poll(&watch, 1, 0) > 0)
        worker_client_stop(client);
    *client = (struct worker_client){
        .worker = client->worker,
        .is_reused = client->worker.process != 0,
        .job = job,
        .checks_pointers = job->request.checks_pointers && has_targets(&job->capture),
    };
    gpu_allowance_begin(&client->allowance, &job->request);
}

double worker_client_await_turn(struct worker_client *client, double gpu_ms)
{
    if (gpu_allowance_delay_ms(&client->allowance, gpu_ms) <= 0)
        return 0;
    double started = clock_now_ms();
    /* A worker that is ready speaks only to give up. */
    struct pollfd watch = {.fd = client->is_ready ? client->worker.channel.socket : -1,
                           .events = POLLIN};
    for (double delay; (delay = gpu_allowance_delay_ms(&client->allowance, gpu_ms)) > 0;)
        if (requester_has_given_up() || requester_has_handed_over() ||
            poll(&watch, 1, (int)ceil(fmin(delay, LOOK_MS))) > 0)
            break;
    return clock_now_ms() - started;
}

int worker_client_start(struct worker_client *client, double deadline, struct error *error)
{
    if (client->has_job)
        return 0;
    if (!client->worker.process)
        gpu_allowance_spend(&client->allowance, CONTEXT_MS);
    int cause = client->worker.process ? 0 : child_spawn(&client->worker, PROTOCOL_COMMAND);
    if (cause)
        return error_set(error, "cannot start the sandbox: %s", strerror(cause));
    client->has_job = true;
    struct request request = client->job->request;
    request.after_is_lost = client->after_is_lost;
    request.write_only = client->write_only;
    request.lists_pointers = client->lists_pointers;
    request.checks_pointers = client->checks_pointers;
    request.gpu_prefix = gpu_prefixes[client->gpu_naming];
    /* A failure shows when the answer is read. */
    request_send(&client->worker.channel, &request, deadline);
    return 0;
}

int worker_client_stop(struct worker_client *client)
{
    client->is_reused = false;
    client->has_job = false;
    client->is_ready = false;
    client->ran_cooperative = false;
    client->saw_mismatch = false;
    return child_stop(&client->worker, CLOCK_NEVER);
}

static enum status read_answer(struct worker_client *client, double deadline, enum status on_death,
                               struct message *answer, struct error *error)
{
    enum channel_result result = channel_receive(&client->worker.channel, answer, deadline);
    enum status status = (enum status)record_integer(answer->record, "status");
    gpu_allowance_spend(&client->allowance, record_time(answer->record, "gpu_us") / 1e3);
    if (result == CHANNEL_TIMEOUT) {
        status = STATUS_SKIPPED;
        error_format(error, "the time for tuning ran out during its trial");
    } else if (result == CHANNEL_CLOSED) {
        bool was_waiting = client->is_reused && !client->is_ready;
        int number = worker_client_stop(client);
        /* One that waits leaves when GPU memory gets short, and has not touched the job then. */
        status = was_waiting && !number ? STATUS_ADDRESS_TAKEN : on_death;
        /* A candidate can crash its worker, but these come from outside, as when memory is short.
         */
        client->had_accident |= number == SIGKILL || number == SIGTERM;
        error_format(error, "the sandbox's process ended without an answer");
    } else if (status != STATUS_OK) {
        error_format(error, "%s", record_text_or(answer->record, "detail", ""));
        client->had_accident |= record_flag(answer->record, "accidental");
        client->saw_mismatch |= status == STATUS_MISMATCH;
    }
    if (result != CHANNEL_OK || status == STATUS_FAULT || status == STATUS_TIMEOUT ||
        (status >= STATUS_DECLINED && status != STATUS_INCONCLUSIVE) ||
        record_flag(answer->record, "spent"))
        worker_client_stop(client);
    return status;
}

static enum status await_worker(struct worker_client *client, double deadline, struct error *error)
{
    enum status status = STATUS_ADDRESS_TAKEN;
    for (size_t starts = 0;
         status == STATUS_ADDRESS_TAKEN && starts < MAX_STARTS + client->gpu_naming; starts++) {
        if (worker_client_start(client, deadline, error) < 0)
            return STATUS_DECLINED;
        struct message answer;
        status = read_answer(client, deadline, STATUS_DECLINED, &answer, error);
        json_object *times = record_get(answer.record, "times");
        if (record_length(times))
            client->original_us = json_object_get_double(json_object_array_get_idx(times, 0));
        client->uniform_inputs |= record_flag(answer.record, "uniform_inputs");
        client->after_is_lost |= record_flag(answer.record, "after_is_lost");
        if (!client->pointers)
            client->pointers = json_object_get(record_get(answer.record, "pointers"));
        if (record_flag(answer.record, "misses_gpu") &&
            client->gpu_naming + 1 < COUNT_OF(gpu_prefixes)) {
            client->gpu_naming++;
            status = STATUS_ADDRESS_TAKEN;
        }
        message_clear(&answer);
    }
    client->checks_pointers &= status != STATUS_OK;
    /* A launch that proves nothing is soon followed by another, which this worker can take. */
    client->is_ready =
        client->worker.process && (status == STATUS_OK || status == STATUS_INCONCLUSIVE);
    return status;
}

enum status worker_client_ask(struct worker_client *client, const struct message *order,
                              double deadline, struct message *answer, struct error *error)
{
    *answer = MESSAGE_EMPTY;
    enum status status = client->is_ready ? STATUS_OK : await_worker(client, deadline, error);
    if (status != STATUS_OK)
        return status;
    channel_send(&client->worker.channel, order, deadline);
    return read_answer(client, deadline, STATUS_FAULT, answer, error);
}

void worker_client_list_pointers(struct worker_client *client, double deadline)
{
    /* A capture's file has no application that could take another snapshot, and a check has found
     * none. */
    if (client->job->request.snapshot_offset || client->checks_pointers)
        return;
    struct error error = {0};
    client->lists_pointers = true;
    client->had_accident |= await_worker(client, deadline, &error) != STATUS_INCONCLUSIVE;
    error_clear(&error);
}

static bool release(struct worker_client *client)
{
    json_object *order = json_object_new_object();
    record_put_integer(order, "order", ORDER_RELEASE);
    double deadline = clock_now_ms() + RELEASE_MS;
    struct message answer = MESSAGE_EMPTY;
    bool stays = channel_send_record(&client->worker.channel, order, deadline) == CHANNEL_OK &&
                 channel_receive(&client->worker.channel, &answer, deadline) == CHANNEL_OK &&
                 !record_flag(answer.record, "spent");
    message_clear(&answer);
    return stays;
}

void worker_client_end(struct worker_client *client)
{
    const struct job *job = client->job;
    json_object_put(client->write_only);
    json_object_put(client->pointers);
    client->write_only = client->pointers = NULL;
    bool may_stay = job->request.linger_ms > 0 && client->is_ready && !client->ran_cooperative &&
                    !job->capture.shape.cooperative && !client->saw_mismatch;
    if (client->has_job && !(may_stay && release(client)))
        worker_client_stop(client);
}
