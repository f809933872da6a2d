#include "preload/tuner/worker/trial.h"

#include "preload/common/clock.h"
#include "preload/tuner/worker/state.h"

#define LIMIT_FACTOR 50
#define LEAST_LIMIT_FACTOR 3
#define LEAST_LIMIT_MS 1000

/* Far more than the host needs to queue an order's samples. The gate gives up then, in case the
 * driver has made the host wait for the GPU. */
#define GATE_US 2000

static CUresult queue_sample(struct bench *bench, const struct binding *binding,
                             const struct shape *shape, size_t sample)
{
    struct toolbox *toolbox = &bench->toolbox;
    toolbox_note(toolbox, driver.event_record(bench->toolbox.events[2 * sample], toolbox->stream));
    CUresult result = binding ? binding_launch(binding, &bench->launch, shape, &bench->job->scope)
                              : launch_issue(&bench->launch, 0);
    toolbox_note(toolbox,
                 driver.event_record(bench->toolbox.events[2 * sample + 1], toolbox->stream));
    return result;
}

static double limit_ms(const struct bench *bench, const struct binding *binding)
{
    double original = bench->original_us / 1e3;
    double patience = binding ? fmax(bench->patience_ms, LEAST_LIMIT_FACTOR * original) : INFINITY;
    return fmax(fmin(LIMIT_FACTOR * original, patience), LEAST_LIMIT_MS);
}

static enum status await_samples(struct bench *bench, size_t samples, double limit,
                                 struct error *error)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < samples; i++) {
        double started = clock_now_ms();
        while ((result = driver.event_query(bench->toolbox.events[2 * i + 1])) ==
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
        result = driver.stream_synchronize(bench->toolbox.stream);
    if (result == CUDA_SUCCESS)
        return STATUS_OK;
    error_format(error, "it ended with %s", driver_result_name(result));
    return STATUS_FAULT;
}

static enum status read_samples(struct bench *bench, size_t samples, double *us,
                                struct error *error)
{
    for (size_t i = 0; i < samples; i++) {
        float ms = 0;
        toolbox_note(&bench->toolbox, driver.event_elapsed(&ms, bench->toolbox.events[2 * i],
                                                           bench->toolbox.events[2 * i + 1]));
        us[i] = ms * 1e3;
    }
    return toolbox_finish(&bench->toolbox, error) < 0 ? STATUS_DECLINED : STATUS_OK;
}

static enum status take_samples(struct bench *bench, const struct binding *binding, size_t samples,
                                bool is_timed, double *us, struct error *error)
{
    struct shape shape = bench->launch.shape;
    const char *obstacle = binding ? binding_shape(binding, &bench->job->scope, &shape) : NULL;
    if (binding && !obstacle)
        obstacle = binding_check_zeroing(binding, &bench->job->scope);
    if (obstacle) {
        error_format(error, "%s", obstacle);
        return STATUS_SKIPPED;
    }
    CUresult refusal = CUDA_SUCCESS;
    size_t queued = 0;
    /* All samples are queued before the first runs, so that no time includes a wait for the host.
     */
    if (is_timed)
        toolbox_close_gate(&bench->toolbox, GATE_US);
    while (refusal == CUDA_SUCCESS && queued < samples) {
        if (is_timed)
            state_refresh(bench);
        refusal = queue_sample(bench, binding, &shape, queued++);
    }
    if (is_timed)
        toolbox_open_gate(&bench->toolbox);
    enum status status = await_samples(bench, queued, limit_ms(bench, binding), error);
    if (status != STATUS_OK)
        return status;
    if (refusal == CUDA_SUCCESS)
        return read_samples(bench, samples, us, error);
    error_format(error, "the driver refuses the launch: %s", driver_result_name(refusal));
    return STATUS_LAUNCH_FAILED;
}

enum status trial_run(struct bench *bench, const struct binding *binding, enum state state,
                      double *us, struct error *error)
{
    if (state_restore(bench, state, error) < 0)
        return STATUS_DECLINED;
    bench->is_tidy = false;
    return take_samples(bench, binding, 1, false, us, error);
}

enum status trial_time(struct bench *bench, const struct binding *binding, size_t samples,
                       double *us, struct error *error)
{
    if (!bench->is_tidy && state_restore(bench, STATE_TRIAL, error) < 0)
        return STATUS_DECLINED;
    bench->is_tidy = true;
    return take_samples(bench, binding, samples, true, us, error);
}
