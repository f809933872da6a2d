/* Finds the subkey of a launch under a rule that recompiles, and refines it where guards fail. */
#ifndef KTUNE_LIBRARY_OBJECTS_SUBKEYS_H
#define KTUNE_LIBRARY_OBJECTS_SUBKEYS_H

#include "preload/library/objects/allocations.h"
#include "preload/library/objects/loaded_kernel.h"

static inline uint64_t subkeys_address(const struct subkey_state *state, void *const *arguments,
                                       size_t pointer)
{
    const struct argument_field *field = &state->subkey.pointers[pointer].field;
    uint64_t address;
    memcpy(&address, (const char *)arguments[field->parameter] + field->offset, sizeof address);
    return address;
}

/* Whether the launch's pointers lie where the subkey's did, and share allocations just as they did.
 * Every guard on the pointers of the subkey's winners follows from that. */
bool subkeys_check_groups(struct subkey_state *state, CUcontext context, void *const *arguments);

/* Whether that was true of these very addresses, and nothing was allocated or freed since. */
static inline bool subkeys_were_checked(const struct subkey_state *state, void *const *arguments)
{
    uint64_t stamp = atomic_load_explicit(&state->checked_stamp, memory_order_acquire);
    for (size_t i = 0, count = state->subkey.pointer_count; i < count; i++)
        if (subkeys_address(state, arguments, i) !=
            atomic_load_explicit(&state->checked[i], memory_order_acquire))
            return false;
    return allocations_stamp_is_current(stamp, allocations_now()) &&
           stamp == atomic_load_explicit(&state->checked_stamp, memory_order_relaxed);
}

/* The newest whose groups hold, or null. */
static inline struct subkey_state *subkeys_find(const struct key_state *key_state,
                                                CUcontext context, void *const *arguments)
{
    struct subkey_state *state = atomic_load_explicit(&key_state->subkeys, memory_order_acquire);
    while (state && !subkeys_were_checked(state, arguments) &&
           !subkeys_check_groups(state, context, arguments))
        state = state->older;
    return state;
}

/* For a launch that has no subkey, or that fails the guards of its subkey's winner: gives one that
 * may do better, else the one that was found. */
struct subkey_state *subkeys_refine(struct key_state *key_state, struct subkey_state *found,
                                    const struct loaded_kernel *loaded, const struct scope *scope,
                                    bool *became_full);

#endif
