#include "preload/library/hooks/table.h"

#include "policy/base/text.h"
#include "preload/library/core/real_driver.h"
#include "preload/library/graphs/graph.h"
#include "preload/library/hooks/startup.h"

#include <dlfcn.h>
#include <string.h>

void *hooks_named(const char *symbol)
{
    static const struct {
        const char *symbol;
        void *hook;
    } hooks[] = {
#define HOOKS_ENTRY(member, symbol, type, required) {symbol, (void *)hook_##member},
        DRIVER_HOOKED(HOOKS_ENTRY)
#undef HOOKS_ENTRY
    };
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        if (strcmp(hooks[i].symbol, symbol) == 0)
            return hooks[i].hook;
    return NULL;
}

bool hooks_is_backed(const void *hook)
{
    bool found = false;
#define HOOKS_ENTRY(member, symbol, type, required)                                                \
    found |= hook == (void *)hook_##member && real_driver.member;
    DRIVER_HOOKED(HOOKS_ENTRY)
#undef HOOKS_ENTRY
    return found;
}

static bool in_same_object(const void *one, const void *other)
{
    Dl_info first;
    Dl_info second;
    return dladdr(one, &first) && dladdr(other, &second) && first.dli_fbase == second.dli_fbase;
}

/* Comparing addresses picks the right version and stream flavour, whatever name was asked for. */
void *hooks_substitute(void *function, const void *caller)
{
    if (!function || !startup_ensure())
        return function;
    const struct {
        void *own;
        void *next;
        void *hook;
    } hooks[] = {
#define HOOKS_ENTRY(member, symbol, type, required)                                                \
    {(void *)driver.member, (void *)real_driver.member, (void *)hook_##member},
        DRIVER_HOOKED(HOOKS_ENTRY)
#undef HOOKS_ENTRY
    };
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        if (function != hooks[i].own && function != hooks[i].next)
            continue;
        /* The library that our hook calls would call our hook in turn. */
        bool circular = hooks[i].next != hooks[i].own && in_same_object(hooks[i].next, caller);
        return circular ? function : hooks[i].hook;
    }
    return function;
}

static bool may_update_graphs(const char *symbol)
{
    return text_after(symbol, "cuGraph") && !strstr(symbol, "Get") &&
           (strstr(symbol, "Exec") || strstr(symbol, "Enabled"));
}

static bool is_hooked(const void *function)
{
    bool found = false;
#define HOOKS_ENTRY(member, name, type, required)                                                  \
    found |= function == (void *)driver.member || function == (void *)real_driver.member ||        \
             function == (void *)hook_##member;
    DRIVER_HOOKED(HOOKS_ENTRY)
#undef HOOKS_ENTRY
    return found;
}

/* A change to a graph that went unseen would be missing from its substitute. */
static void *resolve(const char *symbol, void *function, const void *caller)
{
    if (function && may_update_graphs(symbol) && !is_hooked(function) && startup_ensure())
        graphs_distrust(symbol);
    return hooks_substitute(function, caller);
}

/* NVIDIA's runtime finds everything else through these two. */
CUresult hook_get_proc_address(const char *symbol, void **function, int version, cuuint64_t flags)
{
    CUresult result = REAL_DRIVER_CALL(get_proc_address, symbol, function, version, flags);
    if (result == CUDA_SUCCESS && function)
        *function = resolve(symbol, *function, __builtin_return_address(0));
    return result;
}

CUresult hook_get_proc_address_v2(const char *symbol, void **function, int version,
                                  cuuint64_t flags, CUdriverProcAddressQueryResult *status)
{
    CUresult result =
        REAL_DRIVER_CALL(get_proc_address_v2, symbol, function, version, flags, status);
    if (result == CUDA_SUCCESS && function)
        *function = resolve(symbol, *function, __builtin_return_address(0));
    return result;
}
