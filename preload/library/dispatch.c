#include "preload/library/dispatch.h"

#include "preload/library/activity.h"
#include "preload/library/early.h"
#include "preload/library/first_sight.h"
#include "preload/library/profile.h"
#include "preload/library/report.h"
#include "preload/library/snapshot.h"
#include "preload/library/winner.h"

#include <errno.h>

atomic_uintptr_t activity_stream = ACTIVITY_NONE;

__attribute__((always_inline)) static inline CUresult
carry_out(const struct call *call, const struct ruling *ruling, const struct scope *scope)
{
    struct winner *winner = ruling->winner;
    if (!winner || !winner_is_valid(winner))
        return call_original(call);
    const struct binding *binding = &winner->binding;
    if (!ruling->fits || binding_check_zeroing(binding, scope) ||
        (!binding->graphs && call_is_captured(call)) ||
        binding_launch(binding, &call->launch, &ruling->shape, scope) != CUDA_SUCCESS)
        return call_original(call);
    if (runtime.reporting)
        report_launch(call, winner, CUDA_SUCCESS);
    return CUDA_SUCCESS;
}

/* From now on, launches with this imprint all come to this winner, or to the original. The
 * imprint is null for a launch that cannot be remembered. */
static CUresult conclude(const struct call *call, struct site *site, struct winner *winner,
                         const struct scope *scope, const struct imprint *imprint)
{
    struct ruling ruling = {.winner = winner};
    ruling.fits = winner && !binding_shape(&winner->binding, scope, &ruling.shape);
    if (imprint)
        memo_note(&site->memo, imprint, &ruling);
    return carry_out(call, &ruling, scope);
}

static bool is_settled(const struct entry *entry)
{
    return atomic_load_explicit(&entry->state, memory_order_acquire) == ENTRY_SETTLED;
}

__attribute__((noinline)) static CUresult follow_rules(const struct call *call, struct site *site,
                                                       const struct scope *scope,
                                                       const struct imprint *imprint)
{
    size_t taker = kernel_find_rule(call->kernel, scope);
    struct ledger *ledger = &site->ledgers[taker];
    struct key key;
    if (taker == call->kernel->rule_count || !ledger->rule->variant_count ||
        !key_evaluate(ledger->rule, scope, &key))
        return conclude(call, site, NULL, scope, imprint);
    struct entry *entry = ledger_find(ledger, &key);
    if (!entry)
        entry = ledger_add(ledger, &key);
    if (!entry)
        return call_original(call);
    if (!is_settled(entry)) {
        struct sighting sighting = {
            .call = call, .site = site, .rule = ledger->rule, .entry = entry, .scope = scope};
        first_sight(&sighting);
        if (sighting.launched)
            return sighting.result;
    }
    return is_settled(entry) ? conclude(call, site, entry->winner, scope, imprint)
                             : call_original(call);
}

__attribute__((always_inline)) static inline CUresult route(struct call *call)
{
    struct kernel *kernel = call->kernel;
    void *spread[SIGNATURE_MAX_PARAMETERS];
    if (!kernel || !kernel->rule_count || !call_unpack(call, kernel->layout, spread))
        return call_original(call);
    struct site *site = site_get(kernel, call->launch.stream);
    if (!site)
        return call_original(call);
    struct scope scope = {
        .arguments = call->launch.arguments,
        .shape = &call->launch.shape,
        .device = site->original.device,
    };
    struct imprint imprint;
    if (!memo_take_imprint(&site->memo, &scope, &imprint))
        return follow_rules(call, site, &scope, NULL);
    struct ruling ruling;
    if (!memo_recall(&site->memo, &imprint, &ruling))
        return follow_rules(call, site, &scope, &imprint);
    return carry_out(call, &ruling, &scope);
}

__attribute__((cold, noinline)) static CUresult dispatch_slowly(struct call *call)
{
    if (!call->launch.function || !runtime_start())
        return call_forward(call);
    int saved_errno = errno;
    registry_enter();
    snapshot_reap();
    if (runtime.loads_early)
        early_load(call->stream);
    call->kernel = kernel_get(call->launch.function);
    CUresult result = runtime.profiling ? profile_launch(call) : route(call);
    registry_leave();
    errno = saved_errno;
    return result;
}

CUresult dispatch(struct call *call)
{
    if (!atomic_load_explicit(&runtime.attention, memory_order_acquire) &&
        (!runtime.loads_early || early_is_done(call->stream)))
        call->kernel = kernel_index_find(call->launch.function);
    CUresult result = call->kernel ? route(call) : dispatch_slowly(call);
    activity_note(call);
    return result;
}
