#include "preload/library/objects/subkeys.h"

#include "preload/library/objects/winner.h"

/* Each costs a tuning. After so many, launches that fail the guards get the general winner. */
#define MAX_REFINEMENTS 3

static uint64_t name_allocation(void *context, uint64_t address)
{
    return allocation_name(allocations_find_once(context, address));
}

/* Never LOCATION_NONE, so that a pointer outside all allocations finds no subkey. */
static void note_locations(struct subkey_state *state, const struct context *context,
                           void *const *arguments)
{
    for (size_t i = 0; i < state->subkey.pointer_count; i++) {
        uint64_t address = recompiled_field_value(arguments, state->subkey.pointers[i].field);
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
