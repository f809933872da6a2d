#include "preload/library/objects/subkeys.h"

#include "preload/library/objects/winner.h"

/* Each costs a tuning. After so many, launches that fail the guards get the general winner. */
#define MAX_REFINEMENTS 3

/* Once an epoch, so that threads with buffers of their own do not fight over the cache line. */
static void remember_checked(struct subkey_state *state, uint32_t now, void *const *arguments)
{
    if (allocations_stamp_is_current(state->checked_stamp, now) ||
        !allocations_begin_write(&state->checked_stamp))
        return;
    for (size_t i = 0; i < state->subkey.pointer_count; i++)
        atomic_store_explicit(&state->checked[i], subkeys_address(state, arguments, i),
                              memory_order_release);
    allocations_end_write(&state->checked_stamp, now);
}

bool subkeys_check_groups(struct subkey_state *state, CUcontext context, void *const *arguments)
{
    uint32_t now = allocations_now();
    uint64_t names[RECOMPILED_MAX_POINTERS];
    size_t group_count = 0;
    for (size_t i = 0; i < state->subkey.pointer_count; i++) {
        allocation_word found =
            allocations_find(context, now, subkeys_address(state, arguments, i), &state->hints[i]);
        uint64_t name = names[group_count] = allocation_name(found);
        size_t group = 0;
        while (names[group] != name)
            group++;
        if (allocation_location(found) != state->locations[i] ||
            group != state->subkey.pointers[i].group)
            return false;
        group_count += group == group_count;
    }
    remember_checked(state, now, arguments);
    return true;
}

static uint64_t name_allocation(void *context, uint64_t address)
{
    return allocation_name(allocations_find_once(context, address));
}

/* Never LOCATION_NONE, so that a pointer outside all allocations finds no subkey. */
static void note_locations(struct subkey_state *state, const struct context *context,
                           void *const *arguments)
{
    for (size_t i = 0; i < state->subkey.pointer_count; i++) {
        uint64_t address = subkeys_address(state, arguments, i);
        unsigned location = allocation_location(allocations_find_once(context->handle, address));
        state->locations[i] =
            (uint8_t)(location ? location : LOCATION_FIRST_GPU + (unsigned)context->device);
    }
}

struct subkey_state *subkeys_refine(struct key_state *key_state, struct subkey_state *found,
                                    const struct loaded_kernel *loaded, const struct scope *scope,
                                    bool *became_full)
{
    struct winner *winner = found ? found->state->winner : NULL;
    if (found && (!winner || !winner->prepared.recompiled || found->refinements == MAX_REFINEMENTS))
        return found;
    const struct subkey *known = found ? &found->subkey : key_state->table->refined;
    struct subkey_state wanted = {.subkey = known ? *known : (struct subkey){0}};
    if (found && !subkey_add_changes(&wanted.subkey, winner->prepared.recompiled, scope))
        return found;
    subkey_group(&wanted.subkey, loaded->original.layout, scope->arguments, name_allocation,
                 loaded->context->handle);
    note_locations(&wanted, loaded->context, scope->arguments);
    if (found) {
        struct winner *general = winner->general ? winner->general : winner;
        wanted.refinements = found->refinements + 1;
        wanted.fallback =
            subkey_implies(&wanted.subkey, general->prepared.recompiled) ? general : NULL;
    }
    struct subkey_state *added = key_table_add_subkey(key_state, &wanted, became_full);
    return added ? added : found;
}
