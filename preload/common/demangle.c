#include "preload/common/demangle.h"

#include "policy/base/text.h"
#include "policy/match.h"

#include <stdlib.h>
#include <string.h>

/* From libsupc++.a. Loading the system's libstdc++ would shut out a plug-in's own, newer one. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): its name in the C++ ABI.
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

char *demangle(const char *symbol)
{
    int status;
    /* A C name such as "f" would pass for a type. */
    char *name = text_after(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, &status) : NULL;
    return name ? name : strdup(symbol);
}

struct kernel_names *demangle_names(const char *symbol)
{
    char *signature = demangle(symbol);
    struct kernel_names *names = signature ? kernel_names_new(symbol, signature) : NULL;
    free(signature);
    return names;
}
