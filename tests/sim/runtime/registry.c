#include "tests/sim/runtime/registry.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

struct symbol {
    struct symbol *next;
    const void *host_address;
    const char *name;
};

struct image {
    struct image *next;
    const void *fatbin;
    CUlibrary library;
    struct symbol *symbols;
};

/* Guards the list of images, their symbols and their loading. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct image *images;

RUNTIME_EXPORT struct image *__cudaRegisterFatBinary(const void *fatbin);
RUNTIME_EXPORT void __cudaRegisterFatBinaryEnd(struct image *image);
RUNTIME_EXPORT void __cudaUnregisterFatBinary(struct image *image);
RUNTIME_EXPORT char __cudaInitModule(struct image *image);
/* Both have further parameters, which are of no use here. */
RUNTIME_EXPORT void __cudaRegisterFunction(struct image *image, const void *host_address,
                                           const char *device_address, const char *name);
RUNTIME_EXPORT void __cudaRegisterVar(struct image *image, const void *host_address,
                                      const char *device_address, const char *name)
    __attribute__((alias("__cudaRegisterFunction")));

struct image *__cudaRegisterFatBinary(const void *fatbin)
{
    struct image *image = calloc(1, sizeof *image);
    if (!image)
        abort();
    image->fatbin = fatbin;
    pthread_mutex_lock(&lock);
    LL_PREPEND(images, image);
    pthread_mutex_unlock(&lock);
    return image;
}

void __cudaRegisterFunction(struct image *image, const void *host_address,
                            const char *device_address, const char *name)
{
    (void)device_address;
    struct symbol *symbol = malloc(sizeof *symbol);
    if (!symbol)
        abort();
    *symbol = (struct symbol){.host_address = host_address, .name = name};
    pthread_mutex_lock(&lock);
    LL_PREPEND(image->symbols, symbol);
    pthread_mutex_unlock(&lock);
}

void __cudaRegisterFatBinaryEnd(struct image *image)
{
    (void)image;
}

/* Every nvcc object imports this, though only managed variables, which are not offered, call it. */
char __cudaInitModule(struct image *image)
{
    return (char)(image != NULL);
}

/* The library stays loaded: this runs at exit, which must not wait for a kernel. */
void __cudaUnregisterFatBinary(struct image *image)
{
    pthread_mutex_lock(&lock);
    LL_DELETE(images, image);
    pthread_mutex_unlock(&lock);
    for (struct symbol *symbol = image->symbols, *next; symbol; symbol = next) {
        next = symbol->next;
        free(symbol);
    }
    free(image);
}

static CUresult load(struct image *image, CUlibrary *library)
{
    CUresult result = CUDA_SUCCESS;
    if (!image->library)
        result = driver.load_library(&image->library, image->fatbin, NULL, NULL, 0, NULL, NULL, 0);
    *library = image->library;
    return result;
}

static CUresult find(const void *host_address, CUlibrary *library, const char **name,
                     cudaError_t if_unknown)
{
    CUresult result = (CUresult)if_unknown;
    pthread_mutex_lock(&lock);
    struct symbol *symbol = NULL;
    for (struct image *image = images; image && !symbol; image = image->next) {
        LL_SEARCH_SCALAR(image->symbols, symbol, host_address, host_address);
        if (symbol) {
            *name = symbol->name;
            result = load(image, library);
        }
    }
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult registry_kernel(CUfunction *kernel, const void *host_function)
{
    CUlibrary library = NULL;
    const char *name = NULL;
    return find(host_function, &library, &name, cudaErrorInvalidDeviceFunction)
               ?: driver.library_kernel((CUkernel *)kernel, library, name);
}

CUresult registry_variable(CUdeviceptr *address, const void *host_variable, size_t offset,
                           size_t size)
{
    CUlibrary library = NULL;
    const char *name = NULL;
    size_t whole = 0;
    CUresult result = find(host_variable, &library, &name, cudaErrorInvalidSymbol)
                          ?: driver.library_global(address, &whole, library, name);
    if (result)
        return result;
    *address += offset;
    return offset <= whole && size <= whole - offset ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
