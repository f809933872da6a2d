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

static CUresult redirect(const struct call *call, struct winner *winner, const struct scope *scope)
{
    const struct binding *binding = &winner->binding;
    struct launch prepared;
    if (!winner_is_valid(winner) || binding_prepare(binding, &call->launch, scope, &prepared) ||
        (!binding->rule->graphs && call_is_captured(call)) ||
        binding_launch(binding, &prepared, scope) != CUDA_SUCCESS)
        return call_original(call);
    if (runtime.reporting)
        report_launch(call, winner, CUDA_SUCCESS);
    return CUDA_SUCCESS;
}

static bool is_settled(const struct entry *entry)
{
    return atomic_load_explicit(&entry->state, memory_order_acquire) == ENTRY_SETTLED;
}

static CUresult follow_rule(const struct call *call, struct site *site, struct ledger *ledger,
                            const struct scope *scope)
{
    struct key key;
    if (!ledger->rule->variant_count || !key_evaluate(ledger->rule, scope, &key))
        return call_original(call);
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
    return is_settled(entry) && entry->winner ? redirect(call, entry->winner, scope)
                                              : call_original(call);
}

static CUresult route(struct call *call)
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
    size_t taker = kernel_find_rule(kernel, &scope);
    return taker < kernel->rule_count ? follow_rule(call, site, &site->ledgers[taker], &scope)
                                      : call_original(call);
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
