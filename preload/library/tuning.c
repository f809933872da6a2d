#include "preload/library/tuning.h"

#include "preload/common/clock.h"
#include "preload/common/decision.h"
#include "preload/common/options.h"
#include "preload/common/request.h"
#include "preload/library/claims.h"
#include "preload/library/runtime.h"
#include "preload/library/snapshot.h"
#include "preload/library/tuner.h"

#define MIB(bytes) ((unsigned long long)(((bytes) + (1 << 20) - 1) >> 20))

/* Beyond `budget_ms`, for the trial that is running and for the winner's last checks. */
#define GRACE_MS 20000

/* The search leaves this much of the process's budget for those. */
#define RESERVE 0.2

/* With less left than this, a worker would not even start. */
#define LEAST_BUDGET_MS 200

bool tuning_launch(struct sighting *sighting)
{
    sighting->launched = true;
    sighting->result = call_original(sighting->call);
    return sighting->result == CUDA_SUCCESS;
}

double tuning_patience_ms(const struct rule *rule)
{
    return fmin((double)rule->budget_ms + GRACE_MS, runtime_budget_ms());
}

static int check_obstacles(const struct site *site, struct error *error)
{
    CUdevice device = site->context->device;
    if (runtime_budget_ms() < LEAST_BUDGET_MS)
        return error_set(error, "KTUNE_BUDGET_S is used up; raise it, or run again to tune more");
    if (!image_bytes(&site->kernel->module->image))
        return error_set(error, "the kernel's code was loaded in a way that ktune cannot see");
    if (driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_MPS_ENABLED))
        return error_set(error, "under MPS a trial's fault would reach other programs; "
                                "tune once without MPS, and the cache will serve");
    if (driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) != CU_COMPUTEMODE_DEFAULT)
        return error_set(error, "the GPU is in exclusive-process mode, and trials need a second "
                                "process; tune once on a GPU of this model in default mode, and "
                                "the cache will serve");
    return tuner_check(error);
}

static bool has_undeclared_size(const struct capture *capture, const struct rule *rule)
{
    for (size_t i = 0; i < capture->claim_count; i++) {
        int64_t field = capture->claims[i].field;
        if (field == CLAIM_UNDECLARED || !rule->signature.fields[field].buffer.count)
            return true;
    }
    return false;
}

/* The worker's copies, which are the trials' memory and the reference, equal the snapshot. */
static int check_memory(const struct capture *capture, const struct rule *rule, struct error *error)
{
    size_t available;
    size_t total;
    if (driver_check(driver.memory_get_info(&available, &total), "ask for free memory", error) < 0)
        return -1;
    uint64_t needed = 2 * capture->snapshot_bytes + REQUEST_WORKER_BYTES;
    uint64_t limit = options_get()->max_memory ? options_get()->max_memory : available / 2;
    if (needed <= limit && needed <= available)
        return 0;
    return error_set(
        error,
        "tuning needs %llu MiB of GPU memory, with %llu MiB free and a limit of %llu MiB; %s%s",
        MIB(needed), MIB(available), MIB(limit),
        has_undeclared_size(capture, rule)
            ? "declare the buffers' sizes in `args` or `sizes`, so that whole allocations need not "
              "be copied, or "
            : "",
        needed <= available ? "raise KTUNE_MAX_MEMORY" : "tune when more is free");
}

/* Attributes that name events, memory or neighbours in the stream mean nothing in the sandbox. */
static bool is_replayed(const CUlaunchAttribute *attribute)
{
    int id = (int)attribute->id;
    return id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE ||
           id == LAUNCH_PREFERRED_CLUSTER || id == LAUNCH_SHARED_CARVEOUT;
}

static int describe(struct capture *capture, const struct sighting *sighting, struct error *error)
{
    const struct site *site = sighting->site;
    const struct launch *launch = &sighting->call->launch;
    const struct layout *layout = site->original.layout;
    CUfunction function = site->original.function;
    *capture = (struct capture){
        .symbol = strdup(site->kernel->symbol),
        .gpu = site->context->uuid,
        .device = site->context->limits,
        .shape = launch->shape,
        .max_dynamic_shared =
            driver_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
        .large_clusters = driver_function_attribute(
            function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED),
        .shared_carveout =
            driver_function_attribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT),
        .layout = *layout,
        .arguments = calloc(layout->bytes + 1, 1),
    };
    if (!capture->symbol || !capture->arguments)
        return error_no_memory(error);
    for (size_t i = 0; i < layout->count; i++)
        memcpy(capture->arguments + layout->offsets[i], launch->arguments[i], layout->sizes[i]);
    for (unsigned i = 0; i < launch->attribute_count; i++)
        if (is_replayed(&launch->attributes[i]))
            capture->attributes[capture->attribute_count++] = launch->attributes[i];
    return claims_gather(capture, site, sighting->rule, sighting->scope, error);
}

/* Time in which the stream gets through the application's own work is not ktune's. Only a wait that
 * gives up is charged, since it may have held the application back. */
static int await_snapshot(struct snapshot *snapshot, struct capture *capture,
                          const struct rule *rule, struct error *error)
{
    double started = clock_now_ms();
    int result = snapshot_wait(snapshot, started + fmin(rule->budget_ms, runtime_budget_ms()),
                               &capture->observed_us, error);
    if (result < 0)
        runtime_spend(clock_now_ms() - started);
    return result;
}

static int consult(const struct sighting *sighting, const struct capture *capture,
                   const struct snapshot *snapshot, struct message *decision, struct error *error)
{
    const struct rule *rule = sighting->rule;
    double started = clock_now_ms();
    struct consultation consultation = {
        .rule = rule,
        .capture = capture,
        .image = image_bytes(&sighting->site->kernel->module->image),
        .memory = &snapshot->mapping,
        .budget_ms = fmin(rule->budget_ms, runtime_budget_ms() * (1 - RESERVE)),
        .deadline = started + tuning_patience_ms(rule),
    };
    int result = consultation.image ? tuner_consult(&consultation, decision, error)
                                    : error_set(error, "the kernel's code has been unloaded");
    runtime_spend(clock_now_ms() - started);
    return result;
}

/* Where the driver refuses the launch there is no snapshot, and no error of ktune's. */
static int take_snapshot(struct sighting *sighting, struct capture *capture,
                         struct snapshot **taken, struct error *error)
{
    if (describe(capture, sighting, error) < 0 || check_memory(capture, sighting->rule, error) < 0)
        return -1;
    struct snapshot *snapshot =
        snapshot_new(sighting->site->context, capture, sighting->call->launch.stream, error);
    if (!snapshot)
        return -1;
    int result = snapshot_before(snapshot, capture, error);
    if (result == 0 && tuning_launch(sighting)) {
        if (snapshot_after(snapshot, capture, error) == 0 &&
            await_snapshot(snapshot, capture, sighting->rule, error) == 0)
            *taken = snapshot;
        else
            result = -1;
    }
    if (!*taken)
        snapshot_free(snapshot);
    return result;
}

static int capture_and_consult(struct sighting *sighting, struct capture *capture,
                               struct message *decision, struct error *error)
{
    struct snapshot *snapshot = NULL;
    snapshot_enter();
    int result = take_snapshot(sighting, capture, &snapshot, error);
    snapshot_leave();
    if (snapshot) {
        result = consult(sighting, capture, snapshot, decision, error);
        snapshot_free(snapshot);
    }
    return result;
}

void tuning_run(struct sighting *sighting, struct message *decision)
{
    double started = clock_now_ms();
    struct error error = {0};
    struct capture *capture = calloc(1, sizeof *capture);
    if (!capture || check_obstacles(sighting->site, &error) < 0 ||
        capture_and_consult(sighting, capture, decision, &error) < 0) {
        /* An invalid launch gets the driver's error, and no decline beside it. */
        if (sighting->launched || tuning_launch(sighting))
            decision->record = decision_declined(error_text(&error));
    }
    record_put_time(decision->record, "tuning_ms", clock_now_ms() - started);
    if (capture)
        capture_clear(capture);
    free(capture);
    error_clear(&error);
}
