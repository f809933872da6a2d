#include "preload/tuner/worker/trial.h"

#include "policy/base/clock.h"
#include "preload/tuner/worker/memory_state.h"
#include "preload/tuner/worker/trial_scratch.h"

#define LIMIT_FACTOR 50
#define LEAST_LIMIT_FACTOR 3
#define LEAST_LIMIT_MS 1000

/* Far more than the host needs to queue an order's samples. The gate gives up then, in case the
 * driver has made the host wait for the GPU. */
#define GATE_US 2000

#define REPEATS 3

enum sampling {
    SAMPLING_ROUGH,
    SAMPLING_REFRESHED, /* Each starts from the trial state. */
    SAMPLING_REPEATED,
    SAMPLING_CHAINED, /* Each is a chain, which starts from the trial state. */
};

static CUresult queue_sample(struct sandbox *sandbox, const struct variant_launch *prepared,
                             const struct shape *shape, const struct trial_scratch *scratch,
                             size_t sample, size_t launches)
{
    struct gpu_ops *ops = &sandbox->ops;
    const struct scope *scope = &sandbox->job->scope;
    gpu_ops_note(ops, driver.event_record(sandbox->ops.events[2 * sample], ops->stream));
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < launches; i++)
        result = !prepared ? launch_issue(&sandbox->launch, 0)
                 : prepared->launch_count
                     ? variant_launch_issue_several(prepared, &sandbox->launch, scope,
                                                    scratch->addresses)
                     : variant_launch_issue(prepared, &sandbox->launch, shape, scope);
    gpu_ops_note(ops, driver.event_record(sandbox->ops.events[2 * sample + 1], ops->stream));
    return result;
}

static double limit_ms(const struct sandbox *sandbox, const struct variant_launch *prepared)
{
    double original = sandbox->original_us / 1e3;
    double patience =
        prepared ? fmax(sandbox->patience_ms, LEAST_LIMIT_FACTOR * original) : INFINITY;
    return fmax(fmin(LIMIT_FACTOR * original, patience), LEAST_LIMIT_MS);
}

static enum status await_samples(struct sandbox *sandbox, size_t samples, double limit,
                                 struct error *error)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < samples; i++) {
        double started = clock_now_ms();
        while ((result = driver.event_query(sandbox->ops.events[2 * i + 1])) ==
               CUDA_ERROR_NOT_READY) {
            if (clock_now_ms() > started + limit) {
                error_format(error, "it had not ended after %.0f ms", limit);
                return STATUS_TIMEOUT;
            }
            clock_watch(started, PROTOCOL_EAGER_MS);
        }
    }
    /* An event that a fault kept from being recorded counts as reached. */
    if (result == CUDA_SUCCESS)
        result = driver.stream_synchronize(sandbox->ops.stream);
    if (result == CUDA_SUCCESS)
        return STATUS_OK;
    error->code = (int)result;
    error_format(error, "it ended with %s", driver_result_name(result));
    return STATUS_FAULT;
}

static enum status read_samples(struct sandbox *sandbox, size_t samples, double *us,
                                struct error *error)
{
    for (size_t i = 0; i < samples; i++) {
        float ms = 0;
        gpu_ops_note(&sandbox->ops, driver.event_elapsed(&ms, sandbox->ops.events[2 * i],
                                                         sandbox->ops.events[2 * i + 1]));
        us[i] = ms * 1e3;
        sandbox->ops.busy_us += us[i];
    }
    return gpu_ops_finish(&sandbox->ops, error) < 0 ? STATUS_DECLINED : STATUS_OK;
}

static enum status take_samples(struct sandbox *sandbox, const struct variant_launch *prepared,
                                size_t samples, enum sampling sampling, double *us,
                                struct error *error)
{
    struct shape shape = sandbox->launch.shape;
    const char *obstacle =
        prepared ? variant_launch_shape(prepared, &sandbox->job->scope, &shape) : NULL;
    if (prepared && !obstacle)
        obstacle = variant_launch_check_zeroing(prepared, &sandbox->job->scope);
    if (obstacle) {
        error_format(error, "%s", obstacle);
        return STATUS_SKIPPED;
    }
    struct trial_scratch scratch = {0};
    if (prepared && trial_scratch_prepare(&scratch, sandbox, prepared->variant, error) < 0)
        return STATUS_DECLINED;
    CUresult refusal = CUDA_SUCCESS;
    size_t queued = 0;
    /* All samples are queued before the first runs, so that no time includes a wait for the host.
     */
    if (sampling != SAMPLING_ROUGH)
        gpu_ops_close_gate(&sandbox->ops, GATE_US);
    while (refusal == CUDA_SUCCESS && queued < samples) {
        if (sampling == SAMPLING_REFRESHED || sampling == SAMPLING_CHAINED)
            memory_state_refresh(sandbox);
        refusal = queue_sample(sandbox, prepared, &shape, &scratch, queued++,
                               sampling == SAMPLING_CHAINED ? PROTOCOL_CHAIN_LAUNCHES : 1);
    }
    if (sampling != SAMPLING_ROUGH)
        gpu_ops_open_gate(&sandbox->ops);
    enum status status = await_samples(sandbox, queued, limit_ms(sandbox, prepared), error);
    if (status == STATUS_OK && prepared && sampling == SAMPLING_ROUGH)
        status = trial_scratch_check(&scratch, &sandbox->ops, error);
    if (status != STATUS_OK)
        return status;
    if (refusal == CUDA_SUCCESS)
        return read_samples(sandbox, samples, us, error);
    error->code = (int)refusal;
    error_format(error, "the driver refuses the launch: %s", driver_result_name(refusal));
    return STATUS_LAUNCH_FAILED;
}

enum status trial_run(struct sandbox *sandbox, const struct variant_launch *prepared,
                      enum memory_state state, double *us, struct error *error)
{
    if (memory_state_restore(sandbox, state, error) < 0)
        return STATUS_DECLINED;
    sandbox->is_tidy = false;
    return take_samples(sandbox, prepared, 1, SAMPLING_ROUGH, us, error);
}

enum status trial_run_interrupted(struct sandbox *sandbox, const struct variant_launch *prepared,
                                  size_t launch_count, struct error *error)
{
    struct variant_launch first = *prepared;
    first.launch_count = (uint8_t)launch_count;
    double us;
    enum status status = trial_run(sandbox, &first, STATE_BEFORE, &us, error);
    return status == STATUS_OK ? take_samples(sandbox, NULL, 1, SAMPLING_ROUGH, &us, error)
                               : status;
}

enum status trial_time(struct sandbox *sandbox, const struct variant_launch *prepared,
                       size_t samples, double *us, struct error *error)
{
    if (!sandbox->is_tidy && memory_state_restore(sandbox, STATE_TRIAL, error) < 0)
        return STATUS_DECLINED;
    sandbox->is_tidy = true;
    return take_samples(sandbox, prepared, samples, SAMPLING_REFRESHED, us, error);
}

enum status trial_time_chains(struct sandbox *sandbox, const struct variant_launch *prepared,
                              size_t samples, double *us, struct error *error)
{
    if (!sandbox->is_tidy && memory_state_restore(sandbox, STATE_TRIAL, error) < 0)
        return STATUS_DECLINED;
    sandbox->is_tidy = false;
    enum status status = take_samples(sandbox, prepared, samples, SAMPLING_CHAINED, us, error);
    for (size_t i = 0; status == STATUS_OK && i < samples; i++)
        us[i] /= PROTOCOL_CHAIN_LAUNCHES;
    return status;
}

enum status trial_repeat(struct sandbox *sandbox, const struct variant_launch *prepared, double *us,
                         struct error *error)
{
    double times[REPEATS] = {0};
    enum status status = trial_run(sandbox, prepared, STATE_TRIAL, us, error);
    if (status == STATUS_OK)
        status = take_samples(sandbox, prepared, REPEATS, SAMPLING_REPEATED, times, error);
    for (size_t i = 0; i < REPEATS; i++)
        *us = i ? fmin(*us, times[i]) : times[i];
    return status;
}
