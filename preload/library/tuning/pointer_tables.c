#include "preload/library/tuning/pointer_tables.h"

#include "policy/buffer_list.h"
#include "preload/library/tuning/idle_context.h"
#include "preload/library/tuning/snapshot.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#define MOST_TARGETS 16384

/* Each level of tables takes a round, and so does a table that has other targets at each launch. */
#define MOST_ROUNDS 8

/* The driver queues about a thousand copies for a stream. */
#define MOST_QUEUED 128

/* So much is read behind an argument, and behind a pointer in memory. More is read only for as long
 * as each window leads to targets. */
#define ARGUMENT_WINDOW (UINT64_C(64) << 10)
#define TARGET_WINDOW (UINT64_C(4) << 10)
#define BUFFER_BYTES (UINT64_C(1) << 20)
#define MOST_READ_BYTES (UINT64_C(256) << 20)

/* Pointers to the rows of a matrix would otherwise have all of it read. */
#define MOST_WINDOWS_IN_ALLOCATION 4

struct allocation {
    struct range range;
    unsigned location;
    unsigned windows;
    bool is_target; /* Not all pointers into it stay within the launch's writable regions. */
};

/* Those that pointers have led to. Starts as {0}. */
struct allocations {
    void *tree;
    size_t target_count;
};

static int compare_ranges(const void *left, const void *right)
{
    const struct range *first = left;
    const struct range *second = right;
    return (first->start >= second->end) - (second->start >= first->end);
}

/* Null for a word that leads nowhere, such as one that only looks like a pointer, or a stale one.
 */
static struct allocation *find_allocation(struct allocations *allocations, uint64_t word)
{
    struct allocation found = {.range = {word, word + 1}};
    struct allocation **known = tfind(&found, &allocations->tree, compare_ranges);
    if (known)
        return *known;
    uint64_t size;
    found.location = allocation_location(allocations_describe(word, &found.range.start, &size));
    found.range.end = found.range.start + size;
    struct allocation *added = found.location == LOCATION_NONE ? NULL : malloc(sizeof *added);
    if (!added)
        return NULL;
    *added = found;
    known = tsearch(added, &allocations->tree, compare_ranges);
    if (!known || *known != added)
        free(added);
    return known ? *known : NULL;
}

/* One more than the most shows that there are too many. */
static void make_target(struct allocations *allocations, struct allocation *allocation)
{
    if (allocation && !allocation->is_target && allocations->target_count <= MOST_TARGETS) {
        allocation->is_target = true;
        allocations->target_count++;
    }
}

/* Frees the list, which may be null. */
static void add_targets(struct allocations *allocations, struct addresses *addresses)
{
    for (size_t i = 0; addresses && i < addresses->count; i++)
        make_target(allocations, find_allocation(allocations, addresses->items[i]));
    free(addresses);
}

static struct addresses *addresses_new(size_t most)
{
    return calloc(1, sizeof(struct addresses) + most * sizeof(uint64_t));
}

static void list_target(const void *node, VISIT visit, void *list)
{
    const struct allocation *allocation = *(struct allocation *const *)node;
    struct addresses *targets = list;
    if ((visit == postorder || visit == leaf) && allocation->is_target)
        targets->items[targets->count++] = allocation->range.start;
}

/* Clears the allocations. */
static void keep_targets(struct key_state *key_state, struct allocations *allocations)
{
    struct addresses *targets =
        allocations->target_count ? addresses_new(allocations->target_count) : NULL;
    if (targets)
        twalk_r(allocations->tree, list_target, targets);
    key_state->target_count = targets ? targets->count : 0;
    free(atomic_exchange(&key_state->targets, targets));
    tdestroy(allocations->tree, free);
}

void pointer_tables_report(struct key_state *key_state, struct decision *decision)
{
    size_t count = record_length(decision->pointers);
    struct addresses *reported = count ? addresses_new(count) : NULL;
    for (; reported && reported->count < count; reported->count++)
        reported->items[reported->count] =
            json_object_get_uint64(json_object_array_get_idx(decision->pointers, reported->count));
    if (reported)
        free(atomic_exchange(&key_state->reported, reported));
    decision->pointers = NULL;
}

/* Earlier targets stay, since a program may take turns between tables. */
bool pointer_tables_learn(const struct undecided_launch *undecided)
{
    struct key_state *key_state = undecided->key_state;
    struct addresses *reported = atomic_exchange(&key_state->reported, NULL);
    if (!reported)
        return false;
    struct allocations allocations = {0};
    add_targets(&allocations, atomic_exchange(&key_state->targets, NULL));
    size_t known_count = allocations.target_count;
    add_targets(&allocations, reported);
    bool has_grown = allocations.target_count > known_count;
    keep_targets(key_state, &allocations);
    bool has_more = has_grown && key_state->target_rounds++ < MOST_ROUNDS;
    key_state->reported_in_vain = !has_more;
    return has_more;
}

/* A stretch of memory that is still to be read. */
struct window {
    uint64_t address;
    uint64_t size;
    uint64_t end;   /* Of its buffer. */
    char *variable; /* That it lies in, or null. */
};

struct walk {
    const struct capture *capture;
    unsigned own_location;
    struct allocations allocations;
    struct window *windows;
    size_t window_count;
    size_t capacity;
    size_t read_count;
    uint64_t read_bytes;
};

static void add_window(struct walk *walk, struct window window)
{
    window.address = round_up(window.address, sizeof(uint64_t));
    window.end = round_down(window.end, sizeof(uint64_t));
    if (window.address >= window.end)
        return;
    if (walk->window_count == walk->capacity) {
        size_t capacity = 2 * walk->capacity + MOST_QUEUED;
        struct window *windows = reallocarray(walk->windows, capacity, sizeof *windows);
        if (!windows)
            return;
        walk->windows = windows;
        walk->capacity = capacity;
    }
    window.size = MIN(window.size, window.end - window.address);
    walk->windows[walk->window_count++] = window;
}

static void add_first_windows(struct walk *walk, const struct signature *signature)
{
    const struct capture *capture = walk->capture;
    for (size_t i = 0; i < capture->buffer_count; i++) {
        const struct buffer_range *buffer = &capture->buffers[i];
        if (buffers_may_hold_pointers(signature, buffer))
            add_window(walk, (struct window){buffer->pointer, ARGUMENT_WINDOW,
                                             buffer->address + buffer->size, NULL});
    }
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        if (region->variable)
            add_window(walk, (struct window){region->address, ARGUMENT_WINDOW,
                                             region->address + region->size, region->variable});
    }
}

/* Gives whether the word leads to a target. */
static bool follow_word(struct walk *walk, uint64_t word)
{
    struct allocation *allocation =
        MAY_BE_ADDRESS(word) ? find_allocation(&walk->allocations, word) : NULL;
    if (!allocation)
        return false;
    if (allocation->location == walk->own_location &&
        allocation->windows < MOST_WINDOWS_IN_ALLOCATION) {
        allocation->windows++;
        add_window(walk, (struct window){word, TARGET_WINDOW, allocation->range.end, NULL});
    }
    const struct region *region = capture_find_region(walk->capture, word, 1);
    if (region && region->writable)
        return false;
    make_target(&walk->allocations, allocation);
    return true;
}

static void follow_window(struct walk *walk, struct window window, const uint64_t *words)
{
    bool has_targets = false;
    for (size_t i = 0; i < window.size / sizeof *words; i++)
        has_targets |= follow_word(walk, words[i]);
    window.address += window.size;
    window.size = MIN(2 * window.size, BUFFER_BYTES);
    if (has_targets)
        add_window(walk, window);
}

static int read_some(struct walk *walk, const struct undecided_launch *undecided, uint64_t *buffer,
                     double deadline, struct error *error)
{
    struct region regions[MOST_QUEUED];
    struct capture batch = {.regions = regions};
    for (size_t i = walk->read_count; i < walk->window_count && batch.region_count < MOST_QUEUED &&
                                      batch.snapshot_bytes + walk->windows[i].size <= BUFFER_BYTES;
         i++) {
        const struct window *window = &walk->windows[i];
        regions[batch.region_count++] = (struct region){.address = window->address,
                                                        .size = window->size,
                                                        .before = batch.snapshot_bytes,
                                                        .variable = window->variable};
        batch.snapshot_bytes += window->size;
    }
    if (snapshot_read(undecided->loaded->context, &batch, buffer, undecided->call->launch.stream,
                      deadline, error) < 0)
        return -1;
    walk->read_bytes += batch.snapshot_bytes;
    for (size_t i = 0; i < batch.region_count; i++)
        follow_window(walk, walk->windows[walk->read_count++],
                      buffer + regions[i].before / sizeof *buffer);
    return 0;
}

static int read_all(struct walk *walk, const struct undecided_launch *undecided, double deadline,
                    struct error *error)
{
    struct context *context = undecided->loaded->context;
    void *buffer = atomic_exchange(&context->table_buffer, NULL);
    if (!buffer && driver_check(driver.host_allocate(&buffer, BUFFER_BYTES, 0),
                                "allocate pinned memory", error) < 0)
        return -1;
    int result = 0;
    while (result == 0 && walk->read_count < walk->window_count &&
           walk->read_bytes < MOST_READ_BYTES && walk->allocations.target_count <= MOST_TARGETS)
        result = read_some(walk, undecided, buffer, deadline, error);
    context->table_buffer = buffer;
    return result;
}

int pointer_tables_follow(const struct undecided_launch *undecided, const struct capture *capture,
                          double deadline, struct error *error)
{
    struct key_state *key_state = undecided->key_state;
    struct walk walk = {.capture = capture,
                        .own_location =
                            LOCATION_FIRST_GPU + (unsigned)undecided->loaded->context->device};
    add_first_windows(&walk, &undecided->rule->signature);
    int result = walk.window_count ? read_all(&walk, undecided, deadline, error) : 0;
    /* What the tuner has reported lies beyond the windows. */
    if (key_state->target_rounds)
        add_targets(&walk.allocations, atomic_exchange(&key_state->targets, NULL));
    keep_targets(key_state, &walk.allocations);
    free(walk.windows);
    return result;
}

static char *describe_distant(unsigned location)
{
    return text_format("a pointer in its memory leads into %s, and trials can time only the GPU's "
                       "own; keep the data there, as with cudaMalloc",
                       allocation_location_name(location));
}

static void list_own(const struct addresses *known, unsigned own_location, struct capture *capture,
                     allocation_lookup *lookup, struct ranges *targets)
{
    for (size_t i = 0; i < known->count; i++) {
        uint64_t start;
        uint64_t size;
        if (targets->count && known->items[i] < targets->items[targets->count - 1].end)
            continue;
        unsigned location =
            allocation_location(allocations_describe(known->items[i], &start, &size));
        if (location == own_location)
            targets->count += lookup(capture, start, &targets->items[targets->count]);
        else if (location != LOCATION_NONE && !capture->targets_left_out)
            capture->targets_left_out = describe_distant(location);
    }
}

int pointer_tables_list_targets(const struct undecided_launch *undecided, struct capture *capture,
                                allocation_lookup *lookup, struct ranges *targets,
                                struct error *error)
{
    struct key_state *key_state = undecided->key_state;
    struct addresses *known = atomic_exchange(&key_state->targets, NULL);
    *targets = (struct ranges){0};
    if (!known)
        return 0;
    int result = 0;
    if (known->count > MOST_TARGETS)
        capture->targets_left_out = text_format(
            "pointers in its memory lead to over %d allocations, which is the most that "
            "ktune copies; cut the buffers from fewer",
            MOST_TARGETS);
    else if ((targets->items = calloc(known->count, sizeof *targets->items)))
        list_own(known, LOCATION_FIRST_GPU + (unsigned)undecided->loaded->context->device, capture,
                 lookup, targets);
    else
        result = error_no_memory(error);
    if (!capture->targets_left_out && key_state->target_rounds >= MOST_ROUNDS)
        capture->targets_left_out = text_format(
            "each of %d snapshots has led to further allocations, so its tables keep changing or "
            "are nested too deeply; try a rule of your own that does not tune in the background",
            MOST_ROUNDS);
    free(atomic_exchange(&key_state->targets, known));
    return result;
}

bool pointer_tables_are_many(const struct undecided_launch *undecided)
{
    size_t targets = undecided->key_state->target_count;
    size_t count = targets <= MOST_TARGETS ? targets : 0;
    struct listed_buffer listed = {0};
    while (count <= MOST_QUEUED &&
           buffer_list_next(&undecided->rule->signature, undecided->scope, &listed) > 0)
        count++;
    return count > MOST_QUEUED;
}

bool pointer_tables_can_be_queued(const struct undecided_launch *undecided)
{
    if (!pointer_tables_are_many(undecided))
        return true;
    bool is_idle = idle_context_begin(undecided->loaded->context, undecided->call, 0);
    if (is_idle)
        idle_context_end();
    return is_idle;
}
