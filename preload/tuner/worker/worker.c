#include "preload/tuner/worker/worker.h"

#include "policy/base/clock.h"
#include "preload/capture/buffers.h"
#include "preload/tuner/worker/compare.h"
#include "preload/tuner/worker/loaded_candidates.h"
#include "preload/tuner/worker/trial.h"
#include "preload/tuner/worker/uncaptured_pointers.h"
#include "preload/tuner/worker/verify.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A worker waits for the next key only while so much of the GPU's memory is free. */
#define PLENTY_BYTES (UINT64_C(4) << 30)
#define PLENTY_SHARE 0.25
#define LOOK_MS 50

static const struct channel supervisor = {.socket = CHANNEL_DESCRIPTOR,
                                          .eager_ms = PROTOCOL_EAGER_MS};
static struct job job;
static struct sandbox sandbox;
static struct loaded_candidates loaded;

static void put_times(json_object *answer, const double *us, size_t count)
{
    json_object *times = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        record_append(times, record_new_time(us[i]));
    record_put(answer, "times", times);
}

/* Of several launches, the most registers and the most spills count. */
static void put_function(json_object *answer, const struct variant_launch *prepared)
{
    struct text_builder symbols = {0};
    int registers = 0;
    int spill_bytes = 0;
    for (size_t i = 0; i < variant_count_kernels(prepared->variant); i++) {
        CUfunction own =
            prepared->launch_count ? prepared->launches[i].function : prepared->function;
        CUfunction function = own ? own : sandbox.original.function;
        const char *symbol;
        if (own && driver.function_get_name(&symbol, own) == CUDA_SUCCESS)
            text_append_format(&symbols, "%s%s", i ? " " : "", symbol);
        registers = MAX(registers, driver_function_attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS));
        spill_bytes = MAX(spill_bytes,
                          driver_function_attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
    }
    char *text = text_finish(&symbols);
    record_put_text(answer, "function", text && *text ? text : NULL);
    free(text);
    record_put_integer(answer, "registers", registers);
    record_put_integer(answer, "spill_bytes", spill_bytes);
}

static enum status run_order(const struct message *order, json_object *answer, struct error *error)
{
    int64_t kind = record_integer(order->record, "order");
    if (kind == ORDER_LOAD_REFERENCE)
        return loaded_candidates_add_reference(&loaded, &sandbox, order, error);
    const struct variant_launch *prepared;
    enum status status = loaded_candidates_get(&loaded, &sandbox, order, &prepared, error);
    if (status != STATUS_OK)
        return status;
    if (prepared)
        put_function(answer, prepared);
    sandbox.patience_ms = record_time(order->record, "patience_ms");
    double us[PROTOCOL_MAX_SAMPLES];
    size_t samples = 1;
    switch (kind) {
    case ORDER_VERIFY:
        status = verify_candidate(&sandbox, prepared, us, error);
        break;
    case ORDER_TIME:
    case ORDER_CHAIN:
        samples =
            (size_t)fmin((double)record_integer(order->record, "samples"), PROTOCOL_MAX_SAMPLES);
        status = (kind == ORDER_CHAIN ? trial_time_chains : trial_time)(&sandbox, prepared, samples,
                                                                        us, error);
        break;
    case ORDER_REPEAT:
        status = trial_repeat(&sandbox, prepared, us, error);
        break;
    case ORDER_AUDIT:
        status = verify_on_real_data(&sandbox, prepared, us, error);
        break;
    default:
        return verify_winner(&sandbox, prepared, error);
    }
    if (status == STATUS_OK)
        put_times(answer, us, samples);
    return status;
}

/* These errors tell nothing about a candidate, so the next run may fare better. */
static bool is_accident(const struct error *error)
{
    static const CUresult results[] = {
        CUDA_ERROR_UNKNOWN,
        CUDA_ERROR_OUT_OF_MEMORY,
        CUDA_ERROR_OPERATING_SYSTEM,
        CUDA_ERROR_ECC_UNCORRECTABLE,
        CUDA_ERROR_NVLINK_UNCORRECTABLE,
        CUDA_ERROR_DEVICE_UNAVAILABLE,
    };
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (error->code == (int)results[i])
            return true;
    return false;
}

static bool send_answer(json_object *answer, enum status status, struct error *error)
{
    record_put_integer(answer, "status", status);
    record_put_flag(answer, "spent", sandbox.is_spent);
    record_put_time(answer, "gpu_us", sandbox.ops.busy_us);
    record_put_flag(answer, "wants_reference", sandbox.wants_reference);
    sandbox.ops.busy_us = 0;
    sandbox.wants_reference = false;
    if (status != STATUS_OK) {
        record_put_text(answer, "detail", error_text(error));
        record_put_flag(answer, "accidental", is_accident(error));
    }
    error_clear(error);
    return channel_send_record(&supervisor, answer, CLOCK_NEVER) == CHANNEL_OK;
}

/* Takes the list over, which may be null. */
static bool send_pointers(json_object *pointers, struct error *error)
{
    json_object *answer = json_object_new_object();
    record_put(answer, "pointers", pointers);
    error_format(error, "its memory seems to point to more than was captured");
    return send_answer(answer, STATUS_INCONCLUSIVE, error);
}

static bool start(struct message request, struct error *error)
{
    enum status status = STATUS_DECLINED;
    if (job_open(&job, request, error) == 0) {
        buffers_join_targets(&job.capture);
        status = sandbox_open(&sandbox, &job, error);
    }
    if (status == STATUS_OK && (job.request.lists_pointers || job.request.checks_pointers)) {
        json_object *pointers = uncaptured_pointers_list(&sandbox);
        if (pointers || job.request.lists_pointers)
            return send_pointers(pointers, error);
    }
    if (status == STATUS_OK && (status = verify_original(&sandbox, error)) == STATUS_DECLINED)
        status = STATUS_NOT_REPRODUCED;
    bool is_uniform = false;
    if (status == STATUS_OK && compare_inputs_uniform(&sandbox, &is_uniform, error) < 0)
        status = STATUS_DECLINED;
    json_object *answer = json_object_new_object();
    record_put_flag(answer, "uniform_inputs", is_uniform);
    record_put_flag(answer, "misses_gpu", sandbox.misses_gpu);
    record_put_flag(answer, "after_is_lost",
                    status == STATUS_OK && snapshot_view_share_after(&sandbox.view));
    put_times(answer, &sandbox.original_us, 1);
    return send_answer(answer, status, error) &&
           (status == STATUS_OK || status == STATUS_INCONCLUSIVE);
}

/* 0 where the driver does not say. */
static size_t free_bytes(size_t *total)
{
    size_t available;
    return driver.memory_get_info(&available, total) == CUDA_SUCCESS ? available : 0;
}

static bool memory_is_short(void)
{
    size_t total = 0;
    size_t available = free_bytes(&total);
    return available < PLENTY_BYTES || (double)available < PLENTY_SHARE * (double)total;
}

/* Other processes on the GPU cannot ask for the memory back, as the application does. So the worker
 * gives up once they have taken most of what it left. */
static bool await_order(size_t left_free, struct error *error)
{
    struct pollfd watch = {.fd = supervisor.socket, .events = POLLIN};
    size_t total;
    while (job.request.is_background && poll(&watch, 1, LOOK_MS) == 0) {
        if (free_bytes(&total) < left_free / 4) {
            error->code = CUDA_ERROR_OUT_OF_MEMORY;
            error_format(error, "the GPU's memory got short during the tuning");
            send_answer(json_object_new_object(), STATUS_DECLINED, error);
            return false;
        }
    }
    return true;
}

/* The application need not wait for the candidates' code to be unloaded. */
static bool release(struct error *error)
{
    bool closed = !sandbox.is_spent && sandbox_close(&sandbox);
    job_clear(&job);
    sandbox.is_spent = !closed || memory_is_short();
    bool stays = send_answer(json_object_new_object(), STATUS_OK, error) && !sandbox.is_spent;
    if (stays)
        loaded_candidates_clear(&loaded);
    return stays;
}

/* Carries out a job's orders. False if no other job can follow. */
static bool serve(struct error *error)
{
    struct message order;
    size_t total;
    size_t left_free = job.request.is_background ? free_bytes(&total) : 0;
    while (await_order(left_free, error) &&
           channel_receive(&supervisor, &order, CLOCK_NEVER) == CHANNEL_OK) {
        if (record_integer(order.record, "order") == ORDER_RELEASE) {
            message_clear(&order);
            return release(error);
        }
        json_object *answer = json_object_new_object();
        bool sent = send_answer(answer, run_order(&order, answer, error), error);
        message_clear(&order);
        if (!sent)
            break;
    }
    return false;
}

static bool linger(void)
{
    struct pollfd watch = {.fd = supervisor.socket, .events = POLLIN};
    while (poll(&watch, 1, LOOK_MS) == 0)
        if (memory_is_short())
            return false;
    return true;
}

int worker_main(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "ktune");
    struct error error = {0};
    struct message request;
    while (channel_receive(&supervisor, &request, CLOCK_NEVER) == CHANNEL_OK &&
           start(request, &error) && serve(&error) && linger())
        continue;
    /* The driver's exit handlers would wait for a kernel that hangs. */
    _exit(0);
}
