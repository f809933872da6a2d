#include "preload/library/tuning/take_capture.h"

#include "policy/base/clock.h"
#include "preload/capture/buffers.h"
#include "preload/capture/request.h"
#include "preload/cuda/gpu.h"
#include "preload/cuda/image_variables.h"
#include "preload/library/core/state.h"
#include "preload/library/objects/texture.h"
#include "preload/library/tuning/pointer_tables.h"

#include <stdlib.h>
#include <sys/param.h>

static bool find_chunk(uint64_t address, struct range *chunk)
{
    CUdeviceptr base;
    size_t size;
    if (driver.memory_get_range(&base, &size, address) != CUDA_SUCCESS || !size)
        return false;
    *chunk = (struct range){base, base + size};
    return true;
}

/* An allocator that maps chunks into one reservation may lay a buffer across several. */
static bool find_allocation(const struct capture *capture, uint64_t address,
                            struct range *allocation)
{
    (void)capture;
    if (!find_chunk(address, allocation))
        return false;
    CUdeviceptr start;
    size_t size;
    if (driver.pointer_get_attribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address) ||
        driver.pointer_get_attribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address))
        return true;
    struct range chunk;
    while (allocation->start > start && find_chunk(allocation->start - 1, &chunk))
        allocation->start = chunk.start;
    while (allocation->end < start + size && find_chunk(allocation->end, &chunk))
        allocation->end = chunk.end;
    return true;
}

static int add_variables(struct capture *capture, CUmodule module, const struct text_list *names,
                         struct error *error)
{
    for (size_t i = 0; i < names->count; i++) {
        CUdeviceptr address;
        size_t size;
        CUresult result = driver.module_get_global(&address, &size, module, names->items[i]);
        if (result != CUDA_SUCCESS)
            return error_set(error,
                             "the kernel's module has no variable `%s` (%s); check `globals`",
                             names->items[i], driver_result_name(result));
        if (!size)
            continue;
        char *variable = strdup(names->items[i]);
        if (!variable)
            return error_no_memory(error);
        capture->regions[capture->region_count++] = (struct region){
            .address = address, .size = size, .writable = true, .variable = variable};
    }
    return 0;
}

/* A rule that recompiles names no `globals`, though kernels may hand each other values in variables
 * that the application never looks up. */
static void list_unnamed_variables(const struct loaded_kernel *loaded, struct text_list *variables)
{
    const struct blob *image = image_bytes(&loaded->kernel->module->image);
    struct text_list defined = {0};
    if (image)
        image_list_variables(image, VARIABLES_WRITABLE, &defined);
    for (size_t i = 0; i < defined.count; i++) {
        CUdeviceptr address;
        size_t size;
        if (!text_list_has(variables, defined.items[i]) &&
            driver.module_get_global(&address, &size, loaded->original.module, defined.items[i]) ==
                CUDA_SUCCESS)
            text_list_add(variables, strdup(defined.items[i]));
    }
    text_list_clear(&defined);
}

static int find_memory(struct capture *capture, struct undecided_launch *undecided,
                       struct ranges targets, struct error *error)
{
    const struct loaded_kernel *loaded = undecided->loaded;
    const struct rule *rule = undecided->rule;
    capture_clear_memory(capture);
    struct text_list variables = {0};
    module_variables(loaded->kernel->module, rule, &variables);
    if (rule->recompiles)
        list_unnamed_variables(loaded, &variables);
    int result = variables.failed ? error_no_memory(error)
                                  : buffers_find(capture, &rule->signature, undecided->scope,
                                                 find_allocation, targets, variables.count, error);
    if (result == 0)
        result = add_variables(capture, loaded->original.module, &variables, error);
    text_list_clear(&variables);
    return result;
}

/* A launch may write only through a const table, whose targets the tuner has yet to find. The
 * tuner needs some writable region for that. */
static void make_tables_writable(struct capture *capture, const struct signature *signature)
{
    for (size_t i = 0; i < capture->buffer_count; i++) {
        const struct buffer_range *buffer = &capture->buffers[i];
        if (buffers_may_hold_pointers(signature, buffer))
            capture->regions[capture_find_region(capture, buffer->address, 1) - capture->regions]
                .writable = true;
    }
}

static int check_writes(struct capture *capture, struct undecided_launch *undecided,
                        struct error *error)
{
    const struct signature *signature = &undecided->rule->signature;
    undecided->is_empty = buffers_are_empty(capture, signature);
    if (undecided->is_empty)
        return error_set(error, "the launch proves nothing: its buffers are empty");
    if (buffers_check_writes(capture, error) == 0)
        return 0;
    error_clear(error);
    make_tables_writable(capture, signature);
    return buffers_check_writes(capture, error);
}

/* With these, an edited rule can work its buffers out anew. */
static int list_allocations(struct capture *capture, struct error *error)
{
    return buffers_list_allocations(capture, find_allocation, error);
}

/* With less left than this, a worker would not even start. */
#define LEAST_BUDGET_MS 200

static bool has_undeclared_size(const struct capture *capture, const struct rule *rule)
{
    for (size_t i = 0; i < capture->buffer_count; i++) {
        int64_t field = capture->buffers[i].field;
        if (field == BUFFER_UNDECLARED ||
            (field >= 0 && !signature_field(&rule->signature, (size_t)field)->buffer.count))
            return true;
    }
    return false;
}

static int check_memory(const struct capture *capture, const struct rule *rule, CUdevice device,
                        const struct pieces *pieces, enum capture_use use, struct error *error)
{
    size_t available;
    size_t total;
    if (driver_check(driver.memory_get_info(&available, &total), "ask for free memory", error) < 0)
        return -1;
    uint64_t copies = capture->snapshot_bytes;
    uint64_t needed = use == CAPTURE_FOR_FILE
                          ? copies
                          : request_memory(copies) - snapshot_layout_in_place_bytes(pieces) +
                                settings_stack_bytes(&capture->limits, device);
    uint64_t limit = options_get()->max_memory       ? options_get()->max_memory
                     : use == CAPTURE_FOR_BACKGROUND ? available / 4
                                                     : available / 2;
    if (needed <= limit && needed <= available)
        return 0;
    return error_set(
        error,
        "%s needs %llu MiB of GPU memory, with %llu MiB free and a limit of %llu MiB; %s%s%s",
        use == CAPTURE_FOR_FILE ? "capturing" : "tuning", REQUEST_MIB(needed),
        REQUEST_MIB(available), REQUEST_MIB(limit),
        has_undeclared_size(capture, rule)
            ? "declare the buffers' sizes in `args` or `sizes`, so that whole allocations need not "
              "be copied, or "
            : "",
        needed <= available ? "raise KTUNE_MAX_MEMORY" : "try when more is free",
        copies <= limit && copies <= available ? ", or " GPU_CAPTURE_ADVICE : "");
}

/* Attributes that name events, memory or neighbours in the stream mean nothing in the sandbox. */
static bool is_replayed(const CUlaunchAttribute *attribute)
{
    int id = (int)attribute->id;
    return id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE ||
           id == LAUNCH_PREFERRED_CLUSTER || id == LAUNCH_SHARED_CARVEOUT ||
           id == LAUNCH_CLUSTER_SIZE_MODE || id == LAUNCH_SHARED_MEMORY_MODE;
}

static int describe(struct capture *capture, struct undecided_launch *undecided,
                    struct error *error)
{
    const struct loaded_kernel *loaded = undecided->loaded;
    const struct launch *launch = &undecided->call->launch;
    const struct parameter_layout *layout = loaded->original.layout;
    CUfunction function = loaded->original.function;
    *capture = (struct capture){
        .symbol = strdup(loaded->kernel->symbol),
        .gpu = loaded->context->uuid,
        .device = loaded->context->limits,
        .shape = launch->shape,
        .max_dynamic_shared =
            driver_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
        .large_clusters = driver_function_attribute(
            function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED),
        .shared_carveout =
            driver_function_attribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT),
        .jit_options = loaded->kernel->module->image.jit_options,
        .layout = *layout,
        .arguments = calloc(layout->bytes + 1, 1),
    };
    settings_read_attributes(&capture->function_attributes, function);
    settings_read_limits(&capture->limits);
    capture->has_subkey = undecided->subkey;
    if (undecided->subkey)
        capture->subkey = undecided->subkey->subkey;
    if (!capture->symbol || !capture->arguments)
        return error_no_memory(error);
    for (size_t i = 0; i < layout->count; i++)
        memcpy(capture->arguments + layout->offsets[i], launch->arguments[i], layout->sizes[i]);
    for (unsigned i = 0; i < launch->attribute_count; i++)
        if (is_replayed(&launch->attributes[i]))
            capture->attributes[capture->attribute_count++] = launch->attributes[i];
    return texture_check(capture, &undecided->rule->signature, error);
}

static int place(struct capture *capture, CUdevice device, enum capture_use use,
                 struct pieces *pieces, struct error *error)
{
    uint64_t page;
    if (device_memory_page_size(device, &page, error) < 0)
        return -1;
    if (use != CAPTURE_FOR_FILE) {
        snapshot_layout_for_sandbox(capture, page);
        snapshot_layout_cut(capture, page, pieces);
        return 0;
    }
    snapshot_layout_for_file(capture);
    *pieces = (struct pieces){{{.size = round_up(capture->snapshot_bytes, page)}}, 1};
    return list_allocations(capture, error);
}

static double wait_deadline(const struct rule *rule)
{
    return clock_now_ms() + fmin(rule->budget_ms, state_budget_ms());
}

/* Time in which the stream gets through the application's own work is not ktune's. Only a wait that
 * gives up is charged, since it may have held the application back. */
static int end_wait(int result, double started)
{
    if (result < 0)
        state_spend(clock_now_ms() - started);
    return result;
}

static int await_snapshot(struct snapshot *snapshot, struct capture *capture,
                          const struct rule *rule, struct error *error)
{
    double started = clock_now_ms();
    return end_wait(snapshot_wait(snapshot, wait_deadline(rule), &capture->observed_us, error),
                    started);
}

/* Copies that fill the driver's queue would wait for the stream's work without a deadline. */
static int await_stream(const struct undecided_launch *undecided, enum capture_use use,
                        struct error *error)
{
    if (use == CAPTURE_FOR_BACKGROUND || call_node(undecided->call) ||
        !pointer_tables_are_many(undecided))
        return 0;
    double started = clock_now_ms();
    return end_wait(snapshot_read(undecided->loaded->context, &(struct capture){0}, NULL,
                                  undecided->call->launch.stream, wait_deadline(undecided->rule),
                                  error),
                    started);
}

static int fit_memory(struct capture *capture, struct undecided_launch *undecided,
                      enum capture_use use, struct pieces *pieces, struct error *error)
{
    CUdevice device = undecided->loaded->context->device;
    if (check_writes(capture, undecided, error) < 0 ||
        place(capture, device, use, pieces, error) < 0)
        return -1;
    return check_memory(capture, undecided->rule, device, pieces, use, error);
}

/* The largest, and those of over half its size. */
static void drop_largest(struct ranges *targets)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < targets->count; i++)
        largest = MAX(largest, targets->items[i].end - targets->items[i].start);
    size_t count = 0;
    for (size_t i = 0; i < targets->count; i++)
        if (targets->items[i].end - targets->items[i].start <= largest / 2)
            targets->items[count++] = targets->items[i];
    targets->count = count;
}

/* Targets that do not fit are left out, since the kernel may never follow those pointers. The
 * sandbox shows whether it does. */
static int fit_targets(struct capture *capture, struct undecided_launch *undecided,
                       enum capture_use use, struct ranges targets, struct pieces *pieces,
                       struct error *error)
{
    for (bool is_first = true;; is_first = false) {
        if (find_memory(capture, undecided, targets, error) == 0 &&
            fit_memory(capture, undecided, use, pieces, error) == 0)
            return 0;
        if (!targets.count)
            return -1;
        if (is_first) {
            free(capture->targets_left_out);
            capture->targets_left_out =
                text_format("pointers in its memory lead to %zu more allocation%s, and then %s",
                            targets.count, targets.count == 1 ? "" : "s", error_text(error));
        }
        error_clear(error);
        drop_largest(&targets);
    }
}

static int follow_pointers(struct capture *capture, struct undecided_launch *undecided,
                           struct error *error)
{
    if (find_memory(capture, undecided, (struct ranges){0}, error) < 0)
        return -1;
    double started = clock_now_ms();
    return end_wait(
        pointer_tables_follow(undecided, capture, wait_deadline(undecided->rule), error), started);
}

static int plan_memory(struct capture *capture, struct undecided_launch *undecided,
                       enum capture_use use, struct pieces *pieces, struct error *error)
{
    struct ranges targets;
    if ((use != CAPTURE_FOR_BACKGROUND && follow_pointers(capture, undecided, error) < 0) ||
        pointer_tables_list_targets(undecided, capture, find_allocation, &targets, error) < 0)
        return -1;
    int result = fit_targets(capture, undecided, use, targets, pieces, error);
    free(targets.items);
    return result;
}

static int copy_after(struct snapshot *snapshot, const struct capture *capture,
                      struct undecided_launch *undecided, enum capture_use use, struct error *error)
{
    if (call_node(undecided->call))
        return snapshot_note_replay(snapshot, undecided->call->node, error);
    if (await_stream(undecided, use, error) < 0)
        return -1;
    return snapshot_after(snapshot, capture, error);
}

/* Where the driver refuses the launch there is no snapshot, and no error of ktune's. */
static int take_snapshot(struct undecided_launch *undecided, enum capture_use use,
                         struct live_capture *live, struct error *error)
{
    struct capture *capture = &live->capture;
    struct pieces pieces;
    if (describe(capture, undecided, error) < 0 ||
        plan_memory(capture, undecided, use, &pieces, error) < 0 ||
        await_stream(undecided, use, error) < 0)
        return -1;
    struct snapshot *snapshot =
        snapshot_new(undecided->loaded->context, &pieces, undecided->call->launch.stream, error);
    if (!snapshot)
        return -1;
    struct node_call *node = call_node(undecided->call);
    int result = node ? snapshot_add_to_node(snapshot, capture, node, error)
                      : snapshot_before(snapshot, capture, error);
    if (result == 0 && undecided_launch_run(undecided)) {
        if (copy_after(snapshot, capture, undecided, use, error) == 0 &&
            (use == CAPTURE_FOR_BACKGROUND ||
             await_snapshot(snapshot, capture, undecided->rule, error) == 0))
            live->snapshot = snapshot;
        else
            result = -1;
    }
    if (!live->snapshot)
        snapshot_free(snapshot);
    return result;
}

int live_capture_new(struct undecided_launch *undecided, enum capture_use use,
                     struct live_capture **live, struct error *error)
{
    *live = NULL;
    const struct image *image = &undecided->loaded->kernel->module->image;
    if (state_budget_ms() < LEAST_BUDGET_MS)
        return error_set(error, "KTUNE_BUDGET_S is used up; raise it, or run again to tune more");
    if (image->obstacle)
        return error_set(error, "%s", image->obstacle);
    if (!image_bytes(image))
        return error_set(error, "the kernel's code was loaded in a way that ktune cannot see");
    struct live_capture *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    int result = take_snapshot(undecided, use, made, error);
    made->image = image_bytes(image);
    if (made->snapshot && !made->image)
        result = error_set(error, "the kernel's code has been unloaded");
    if (result == 0 && made->snapshot)
        *live = made;
    else
        live_capture_free(made);
    return result;
}

void live_capture_free(struct live_capture *live)
{
    if (!live)
        return;
    if (live->snapshot)
        snapshot_free(live->snapshot);
    capture_clear(&live->capture);
    free(live);
}
