/* Opens the driver privately, as NVIDIA's runtime does. ROUTE names the resolver's form to use:
 * cuGetProcAddress or cuGetProcAddress_v2. Without it everything comes from dlsym. */
#include "tests/preload/app/cuda_table.h"

#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#define SPELLING(name) #name

struct cuda_table cuda;
static PFN_cuGetProcAddress_v11030 first_form;
static PFN_cuGetProcAddress_v12000 second_form;

static void *resolve_version(const char *symbol, int version)
{
    const char *suffix = strstr(symbol, "_ptsz");
    char *name = strndup(symbol, suffix ? (size_t)(suffix - symbol) : strlen(symbol));
    cuuint64_t flags =
        suffix ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
    void *function = NULL;
    CUresult result = first_form ? first_form(name, &function, version, flags)
                                 : second_form(name, &function, version, flags, NULL);
    free(name);
    if (result != CUDA_SUCCESS || !function)
        errx(1, "cannot resolve %s", symbol);
    return function;
}

static void *look_up(void *driver, const char *symbol)
{
    void *function = dlsym(driver, symbol);
    const char *error = dlerror();
    if (!function || error)
        errx(1, "dlsym of %s: %s", symbol, error ? error : "null");
    return function;
}

/* The runtime asks the resolver for the resolver, and goes on with the answer. */
static void choose_resolver(void *driver, const char *route)
{
    if (strcmp(route, "cuGetProcAddress") == 0) {
        first_form = (PFN_cuGetProcAddress_v11030)look_up(driver, route);
        first_form = (PFN_cuGetProcAddress_v11030)resolve_version("cuGetProcAddress", 11030);
    } else {
        second_form = (PFN_cuGetProcAddress_v12000)look_up(driver, route);
        second_form = (PFN_cuGetProcAddress_v12000)resolve_version("cuGetProcAddress", 12000);
    }
}

bool cuda_table_fill(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!driver)
        return false;
#define TRY(name) cuda.name = (__typeof__(cuda.name))dlsym(driver, SPELLING(name));
    CUDA_RECENT(TRY)
#define LOOK_UP(name) cuda.name = (__typeof__(cuda.name))look_up(driver, SPELLING(name));
    CUDA_ESTABLISHED(LOOK_UP)
    const char *route = getenv("ROUTE");
    if (!route)
        return true;
    choose_resolver(driver, route);
#define RESOLVE(name) cuda.name = (__typeof__(cuda.name))resolve_version(#name, 12000);
    CUDA_ROUTED(RESOLVE)
    return true;
}
