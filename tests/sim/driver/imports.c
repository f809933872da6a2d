#include "tests/sim/driver/imports.h"

#include "tests/sim/driver/executor.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct tls_index {
    size_t module, offset;
};

static void *shared_address(const struct tls_index *index)
{
    return sim_self()->block->shared + index->offset;
}

/* Formats first, so that a bad argument does not fault with stdout locked. After such a fault ASan
 * would leave this frame's poison on the fibers' stack. */
__attribute__((format(printf, 1, 2), no_sanitize("address"))) static int
device_printf(const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fputs(text, stdout);
    fflush(stdout);
    return length;
}

void *sim_import(const char *name)
{
    static const struct {
        const char *name;
        void *address;
    } own[] = {
        {"sim_self", sim_self},
        {"sim_yield", sim_yield},
        {"sim_need_stack", sim_need_stack},
        {"__tls_get_addr", shared_address},
        {"printf", device_printf},
    };
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (strcmp(own[i].name, name) == 0)
            return own[i].address;
    /* A lookup in libm reaches libc too, and passes by the sanitizers' interceptors. */
    static void *math_library;
    if (!math_library)
        math_library = dlopen(LIBM_SO, RTLD_NOW);
    return math_library ? dlsym(math_library, name) : NULL;
}
