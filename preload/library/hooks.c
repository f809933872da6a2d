#include "preload/library/hooks.h"

#include "preload/common/launch.h"
#include "preload/library/loader.h"
#include "preload/library/runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct driver hooks_next;
atomic_bool hooks_found_driver;
static char *driver_path;

static void find_next(struct driver *next)
{
    void *function;
#define HOOKS_FIND_NEXT(member, symbol, type, required)                                            \
    function = loader_dlsym()(RTLD_NEXT, symbol);                                                  \
    if (function)                                                                                  \
        next->member = (type)function;
    DRIVER_HOOKED(HOOKS_FIND_NEXT)
#undef HOOKS_FIND_NEXT
    dlerror();
}

bool hooks_find_driver(void)
{
    /* The reference is kept, so that the driver stays loaded for as long as the tables point in. */
    void *handle = dlopen(DRIVER_SONAME, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) {
        dlerror();
        return false;
    }
    struct driver own;
    driver_fill(&own, handle, loader_dlsym());
    struct driver next = own;
    find_next(&next);
    Dl_info file;
    char *path = dladdr((void *)own.init, &file) ? realpath(file.dli_fname, NULL) : NULL;

    /* Only around the copy: a constructor may come here holding the loader's lock. */
    static pthread_mutex_t publishing = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&publishing);
    if (hooks_found_driver) {
        free(path);
    } else {
        driver = own;
        hooks_next = next;
        launch_driver = &hooks_next;
        driver_path = path;
        hooks_found_driver = true;
    }
    pthread_mutex_unlock(&publishing);
    return true;
}

const char *hooks_driver_path(void)
{
    return driver_path ? driver_path : DRIVER_SONAME;
}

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
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++)
        if (strcmp(hooks[i].symbol, symbol) == 0)
            return hooks[i].hook;
    return NULL;
}

bool hooks_is_backed(const void *hook)
{
    bool found = false;
#define HOOKS_ENTRY(member, symbol, type, required)                                                \
    found |= hook == (void *)hook_##member && hooks_next.member;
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
    if (!function || !runtime_start())
        return function;
    const struct {
        void *own;
        void *next;
        void *hook;
    } hooks[] = {
#define HOOKS_ENTRY(member, symbol, type, required)                                                \
    {(void *)driver.member, (void *)hooks_next.member, (void *)hook_##member},
        DRIVER_HOOKED(HOOKS_ENTRY)
#undef HOOKS_ENTRY
    };
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++) {
        if (function != hooks[i].own && function != hooks[i].next)
            continue;
        /* The library that our hook calls would call our hook in turn. */
        bool circular = hooks[i].next != hooks[i].own && in_same_object(hooks[i].next, caller);
        return circular ? function : hooks[i].hook;
    }
    return function;
}
