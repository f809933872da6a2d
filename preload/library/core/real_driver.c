#include "preload/library/core/real_driver.h"

#include "preload/common/paths.h"
#include "preload/cuda/launch.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

struct driver real_driver;
atomic_bool real_driver_is_found;
static char *driver_path;

static void find_next(struct driver *next)
{
    void *function;
#define FIND_NEXT(member, symbol, type, required)                                                  \
    function = real_dlsym()(RTLD_NEXT, symbol);                                                    \
    if (function)                                                                                  \
        next->member = (type)function;
    DRIVER_HOOKED(FIND_NEXT)
#undef FIND_NEXT
    dlerror();
}

bool real_driver_find(void)
{
    /* The reference is kept, so that the driver stays loaded for as long as the tables point in. */
    void *handle = dlopen(DRIVER_SONAME, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) {
        dlerror();
        return false;
    }
    struct driver own;
    driver_fill(&own, handle, real_dlsym());
    struct driver next = own;
    find_next(&next);
    char *path = paths_object((void *)own.init);

    /* Only around the copy: a constructor may come here holding the loader's lock. */
    static pthread_mutex_t publishing = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&publishing);
    if (real_driver_is_found) {
        free(path);
    } else {
        driver = own;
        real_driver = next;
        launch_driver = &real_driver;
        driver_path = path;
        real_driver_is_found = true;
    }
    pthread_mutex_unlock(&publishing);
    return true;
}

const char *real_driver_path(void)
{
    return driver_path ? driver_path : DRIVER_SONAME;
}

/* A sanitizer calls this before its own runtime is ready. */
__attribute__((no_sanitize("address", "thread", "undefined"))) driver_lookup *real_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static _Atomic(driver_lookup *) real;
    for (size_t i = 0; !real && i < COUNT_OF(versions); i++)
        real = (driver_lookup *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return real;
}
