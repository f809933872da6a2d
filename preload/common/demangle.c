#include "preload/common/demangle.h"

#include "policy/match.h"
#include "preload/common/log.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef char *demangler(const char *symbol, char *buffer, size_t *size, int *status);

/* No pthread_once: a thread inside the loader could wait on one that is waiting for the loader. */
static demangler *find_demangler(void)
{
    static _Atomic(demangler *) found;
    static atomic_bool searched;
    if (searched)
        return found;
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    if (library)
        found = (demangler *)dlsym(library, "__cxa_demangle");
    dlerror();
    searched = true;
    return found;
}

void demangle_prepare(void)
{
    find_demangler();
}

char *demangle(const char *symbol)
{
    /* A C name such as "f" would pass for a type. */
    if (!text_after(symbol, "_Z"))
        return strdup(symbol);
    demangler *function = find_demangler();
    if (!function)
        log_line(log_warn_once(NULL, "demangler"),
                 "C++ kernels go by their mangled names, since libstdc++.so.6 does not load");
    int status;
    char *name = function ? function(symbol, NULL, NULL, &status) : NULL;
    return name ? name : strdup(symbol);
}

struct kernel_names *demangle_names(const char *symbol)
{
    char *signature = demangle(symbol);
    struct kernel_names *names = signature ? kernel_names_new(symbol, signature) : NULL;
    free(signature);
    return names;
}
