#include "tests/differential/device.h"

#include "policy/base/hash.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* cuda.h's macros give each name its version. */
/* clang-format off */
#define FUNCTIONS(X) \
    X(cuInit) \
    X(cuGetErrorName) \
    X(cuDeviceGetName) \
    X(cuDeviceGetAttribute) \
    X(cuDevicePrimaryCtxRetain) \
    X(cuCtxSetCurrent) \
    X(cuMemAlloc) \
    X(cuMemAllocHost) \
    X(cuModuleLoadData) \
    X(cuModuleUnload) \
    X(cuModuleGetFunction) \
    X(cuModuleGetGlobal) \
    X(cuMemcpyHtoDAsync) \
    X(cuMemcpyDtoHAsync) \
    X(cuLaunchKernel) \
    X(cuCtxSynchronize)
/* clang-format on */
#define TEXT_OF(name) #name

static struct {
#define MEMBER(name) __typeof__(name) *(name);
    FUNCTIONS(MEMBER)
#undef MEMBER
} driver;

static int check(CUresult result, const char *action, struct error *error)
{
    const char *name = "an unknown error";
    if (result == CUDA_SUCCESS)
        return 0;
    driver.cuGetErrorName(result, &name);
    return error_set(error, "cannot %s: %s", action, name);
}

static int start_driver(struct device *device, struct error *error)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    device->is_absent = !library;
    if (!library)
        return error_set(error, "%s", dlerror());
    bool is_complete = true;
#define FIND(name) is_complete &= (driver.name = dlsym(library, TEXT_OF(name))) != NULL;
    FUNCTIONS(FIND)
#undef FIND
    if (!is_complete)
        return error_set(error, "the driver lacks a function");
    CUresult result = driver.cuInit(0);
    device->is_absent = result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY;
    return check(result, "start the driver", error);
}

static int identify(struct device *device, struct error *error)
{
    char name[256];
    int major, minor;
    if (check(driver.cuDeviceGetName(name, sizeof name, 0), "name the GPU", error) ||
        check(driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0),
              "ask for the architecture", error) ||
        check(driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0),
              "ask for the architecture", error))
        return -1;
    device->is_simulated = strcmp(name, "Simulated GPU") == 0;
    device->architecture = 10 * major + minor;
    return 0;
}

static int allocate(struct device *device, struct error *error)
{
    CUcontext context;
    CUdeviceptr heap;
    void *host;
    if (check(driver.cuDevicePrimaryCtxRetain(&context, 0), "make a context", error) ||
        check(driver.cuCtxSetCurrent(context), "use the context", error) ||
        check(driver.cuMemAlloc(&heap, HEAP_SIZE), "allocate", error) ||
        check(driver.cuMemAllocHost(&host, 3 * (size_t)HEAP_SIZE), "allocate on the host", error))
        return -1;
    device->heap = heap;
    device->input_memory = host;
    device->expected.memory = device->input_memory + HEAP_SIZE;
    device->actual.memory = device->expected.memory + HEAP_SIZE;
    return 0;
}

static int capture_output(struct error *error)
{
    int file = memfd_create("printed", MFD_CLOEXEC);
    if (file < 0 || dup2(file, STDOUT_FILENO) < 0)
        return error_set(error, "cannot capture standard output");
    close(file);
    return 0;
}

int device_open(struct device *device, struct error *error)
{
    /* Every kernel is new, so the driver's cache would only grow. */
    setenv("CUDA_CACHE_DISABLE", "1", true);
    *device = (struct device){0};
    if (capture_output(error) || start_driver(device, error) || identify(device, error))
        return -1;
    return allocate(device, error);
}

int device_load(const struct blob *image, CUmodule *module, struct error *error)
{
    return check(driver.cuModuleLoadData(module, image->data), "load a module", error);
}

void device_unload(CUmodule module)
{
    if (module)
        driver.cuModuleUnload(module);
}

int device_function(CUmodule module, const char *symbol, CUfunction *function, struct error *error)
{
    return check(driver.cuModuleGetFunction(function, module, symbol), "find the kernel", error);
}

int device_variable(CUmodule module, const char *symbol, uint64_t *address, struct error *error)
{
    CUdeviceptr found = 0;
    CUresult result = driver.cuModuleGetGlobal(&found, NULL, module, symbol);
    *address = found;
    return result ? error_set(error, "cannot find the variable %s", symbol) : 0;
}

static CUresult copy_in(const struct input *input)
{
    const unsigned char *bytes = input->memory;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < input->region_count; bytes += input->regions[i++].size)
        result = driver.cuMemcpyHtoDAsync(input->regions[i].address, bytes, input->regions[i].size,
                                          NULL);
    return result;
}

static CUresult copy_out(const struct input *input, unsigned char *bytes)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < input->region_count; bytes += input->regions[i++].size)
        result = driver.cuMemcpyDtoHAsync(bytes, input->regions[i].address, input->regions[i].size,
                                          NULL);
    return result;
}

static int take_printed(uint64_t *hash, struct error *error)
{
    fflush(stdout);
    size_t size = (size_t)lseek(STDOUT_FILENO, 0, SEEK_CUR);
    char *text = required(calloc(size + 1, 1));
    bool is_read = pread(STDOUT_FILENO, text, size, 0) == (ssize_t)size;
    *hash = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        *hash += hash_text(0, line);
    free(text);
    lseek(STDOUT_FILENO, 0, SEEK_SET);
    return is_read ? 0 : error_set(error, "cannot read what the kernel printed");
}

int device_run(const struct device_launch *launch, const struct input *input,
               struct outcome *outcome, struct error *error)
{
    const uint32_t *grid = launch->shape.grid, *block = launch->shape.block;
    if (check(copy_in(input), "set the memory", error) ||
        check(driver.cuLaunchKernel(launch->function, grid[0], grid[1], grid[2], block[0], block[1],
                                    block[2], launch->shape.shared, NULL, launch->arguments, NULL),
              "launch", error) ||
        check(copy_out(input, outcome->memory), "finish the launch", error) ||
        check(driver.cuCtxSynchronize(), "finish the launch", error))
        return -1;
    return take_printed(&outcome->printed, error);
}
