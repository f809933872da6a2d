#include "preload/library/recording.h"

#include "preload/common/clock.h"
#include "preload/common/options.h"
#include "preload/common/request.h"
#include "preload/library/claims.h"
#include "preload/library/runtime.h"

/* With less left than this, a worker would not even start. */
#define LEAST_BUDGET_MS 200

static bool has_undeclared_size(const struct capture *capture, const struct rule *rule)
{
    for (size_t i = 0; i < capture->claim_count; i++) {
        int64_t field = capture->claims[i].field;
        if (field == CLAIM_UNDECLARED || !rule->signature.fields[field].buffer.count)
            return true;
    }
    return false;
}

static int check_memory(const struct capture *capture, const struct rule *rule,
                        const struct pieces *pieces, enum recording_use use, struct error *error)
{
    size_t available;
    size_t total;
    if (driver_check(driver.memory_get_info(&available, &total), "ask for free memory", error) < 0)
        return -1;
    uint64_t copies = capture->snapshot_bytes;
    uint64_t needed =
        use == RECORDING_FOR_FILE ? copies : request_memory(copies) - placement_lent_bytes(pieces);
    uint64_t limit = options_get()->max_memory ? options_get()->max_memory : available / 2;
    if (needed <= limit && needed <= available)
        return 0;
    return error_set(
        error,
        "%s needs %llu MiB of GPU memory, with %llu MiB free and a limit of %llu MiB; %s%s%s",
        use == RECORDING_FOR_FILE ? "capturing" : "tuning", REQUEST_MIB(needed),
        REQUEST_MIB(available), REQUEST_MIB(limit),
        has_undeclared_size(capture, rule)
            ? "declare the buffers' sizes in `args` or `sizes`, so that whole allocations need not "
              "be copied, or "
            : "",
        needed <= available ? "raise KTUNE_MAX_MEMORY" : "try when more is free",
        copies <= limit && copies <= available ? ", or " REQUEST_CAPTURE_ADVICE : "");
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

static int place(struct capture *capture, CUdevice device, enum recording_use use,
                 struct pieces *pieces, struct error *error)
{
    uint64_t page;
    if (mapping_page_size(device, &page, error) < 0)
        return -1;
    if (use == RECORDING_FOR_SANDBOX) {
        placement_for_sandbox(capture, page);
        placement_cut(capture, page, pieces);
        return 0;
    }
    placement_for_file(capture);
    *pieces = (struct pieces){{{.size = round_up(capture->snapshot_bytes, page)}}, 1};
    return claims_survey(capture, error);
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

/* Where the driver refuses the launch there is no snapshot, and no error of ktune's. */
static int take_snapshot(struct sighting *sighting, enum recording_use use,
                         struct recording *recording, struct error *error)
{
    struct capture *capture = &recording->capture;
    struct pieces pieces;
    if (describe(capture, sighting, error) < 0 ||
        place(capture, sighting->site->context->device, use, &pieces, error) < 0 ||
        check_memory(capture, sighting->rule, &pieces, use, error) < 0)
        return -1;
    struct snapshot *snapshot =
        snapshot_new(sighting->site->context, &pieces, sighting->call->launch.stream, error);
    if (!snapshot)
        return -1;
    int result = snapshot_before(snapshot, capture, error);
    if (result == 0 && sighting_launch(sighting)) {
        if (snapshot_after(snapshot, capture, error) == 0 &&
            await_snapshot(snapshot, capture, sighting->rule, error) == 0)
            recording->snapshot = snapshot;
        else
            result = -1;
    }
    if (!recording->snapshot)
        snapshot_free(snapshot);
    return result;
}

int recording_new(struct sighting *sighting, enum recording_use use, struct recording **recording,
                  struct error *error)
{
    *recording = NULL;
    const struct image *image = &sighting->site->kernel->module->image;
    if (runtime_budget_ms() < LEAST_BUDGET_MS)
        return error_set(error, "KTUNE_BUDGET_S is used up; raise it, or run again to tune more");
    if (!image_bytes(image))
        return error_set(error, "the kernel's code was loaded in a way that ktune cannot see");
    struct recording *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    snapshot_enter();
    int result = take_snapshot(sighting, use, made, error);
    snapshot_leave();
    made->image = image_bytes(image);
    if (made->snapshot && !made->image)
        result = error_set(error, "the kernel's code has been unloaded");
    if (result == 0 && made->snapshot)
        *recording = made;
    else
        recording_free(made);
    return result;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    if (recording->snapshot)
        snapshot_free(recording->snapshot);
    capture_clear(&recording->capture);
    free(recording);
}
