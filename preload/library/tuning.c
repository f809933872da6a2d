#include "preload/library/tuning.h"

#include "preload/common/clock.h"
#include "preload/common/decision.h"
#include "preload/common/request.h"
#include "preload/library/recording.h"
#include "preload/library/runtime.h"
#include "preload/library/tuner.h"

/* Beyond `budget_ms`, for the trial that is running and for the winner's last checks. */
#define GRACE_MS 20000

/* The search leaves this much of the process's budget for those. */
#define RESERVE 0.2

double tuning_patience_ms(const struct rule *rule)
{
    return fmin((double)rule->budget_ms + GRACE_MS, runtime_budget_ms());
}

static int check_obstacles(const struct site *site, struct error *error)
{
    CUdevice device = site->context->device;
    if (driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_MPS_ENABLED))
        return error_set(
            error, "under MPS a trial's fault would reach other programs; " REQUEST_CAPTURE_ADVICE
                   " without MPS");
    if (driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) != CU_COMPUTEMODE_DEFAULT)
        return error_set(error, "the GPU is in exclusive-process mode, and trials need a second "
                                "process; " REQUEST_CAPTURE_ADVICE);
    if (tuner_check(error) < 0)
        return error_set(error, "%s, or " REQUEST_CAPTURE_ADVICE, error_text(error));
    return 0;
}

static int consult(const struct rule *rule, const struct recording *recording,
                   struct message *decision, struct error *error)
{
    double started = clock_now_ms();
    struct consultation consultation = {
        .rule = rule,
        .capture = &recording->capture,
        .image = recording->image,
        .snapshot = recording->snapshot,
        .budget_ms = fmin(rule->budget_ms, runtime_budget_ms() * (1 - RESERVE)),
        .deadline = started + tuning_patience_ms(rule),
    };
    int result = tuner_consult(&consultation, decision, error);
    runtime_spend(clock_now_ms() - started);
    return result;
}

void tuning_run(struct sighting *sighting, struct message *decision)
{
    double started = clock_now_ms();
    struct error error = {0};
    struct recording *recording = NULL;
    if (check_obstacles(sighting->site, &error) < 0 ||
        recording_new(sighting, RECORDING_FOR_SANDBOX, &recording, &error) < 0 ||
        (recording && consult(sighting->rule, recording, decision, &error) < 0)) {
        /* An invalid launch gets the driver's error, and no decline beside it. */
        if (sighting->launched || sighting_launch(sighting))
            decision->record = decision_declined(error_text(&error));
    }
    recording_free(recording);
    record_put_time(decision->record, "tuning_ms", clock_now_ms() - started);
    error_clear(&error);
}
