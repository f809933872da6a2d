/* Finds the subkey of a launch under a rule that recompiles, and refines it where guards fail. */
#ifndef KTUNE_LIBRARY_OBJECTS_SUBKEYS_H
#define KTUNE_LIBRARY_OBJECTS_SUBKEYS_H

#include "preload/library/objects/allocations.h"
#include "preload/library/objects/loaded_kernel.h"

/* Whether the launch's pointers lie where the subkey's did, and share allocations just as they did.
 * Every guard on the pointers of the subkey's winners follows from that. */
static inline bool subkeys_groups_hold(struct subkey_state *state, CUcontext context,
                                       void *const *arguments)
{
    uint32_t now = allocations_now();
    uint64_t names[RECOMPILED_MAX_POINTERS];
    size_t group_count = 0;
    for (size_t i = 0; i < state->subkey.pointer_count; i++) {
        const struct pointer_guard *guard = &state->subkey.pointers[i];
        uint64_t address;
        memcpy(&address, (const char *)arguments[guard->field.parameter] + guard->field.offset,
               sizeof address);
        allocation_word found = allocations_find(context, now, address, &state->hints[i]);
        uint64_t name = names[group_count] = allocation_name(found);
        size_t group = 0;
        while (names[group] != name)
            group++;
        if (allocation_location(found) != state->locations[i] || group != guard->group)
            return false;
        group_count += group == group_count;
    }
    return true;
}

/* The newest whose groups hold, or null. */
static inline struct subkey_state *subkeys_find(const struct key_state *key_state,
                                                CUcontext context, void *const *arguments)
{
    struct subkey_state *state = atomic_load_explicit(&key_state->subkeys, memory_order_acquire);
    while (state && !subkeys_groups_hold(state, context, arguments))
        state = state->older;
    return state;
}

/* For a launch that has no subkey, or that fails the guards of its subkey's winner: gives one that
 * may do better, else the one that was found. */
struct subkey_state *subkeys_refine(struct key_state *key_state, struct subkey_state *found,
                                    const struct loaded_kernel *loaded, const struct scope *scope,
                                    bool *became_full);

#endif
