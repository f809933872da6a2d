/* Steps that begin and end contexts and modules. Images are read from ./images. */
#include "tests/preload/app/app.h"

#include <limits.h>

static CUdevice device;
static CUlibrary library;
static CUgreenCtx green;
static char image_path[PATH_MAX] = "images/application.fatbin";
static CUfunction latest_function;
static CUfunction ended_function;
static CUjit_option jit_option;
static void *jit_value;
static unsigned jit_count;
static bool is_tile;

/* The image is spoilt after loading, as the driver allows. */
static void load_module(void)
{
    static _Alignas(16) char image[4 << 20];
    FILE *file = fopen(image_path, "rb");
    if (!file)
        err(1, "%s", image_path);
    static const char tile_magic[] = "\x7fTileIR";
    size_t size = is_tile ? sizeof tile_magic : 0;
    memcpy(image, tile_magic, size);
    size += fread(image + size, 1, sizeof image - size - 1, file);
    fclose(file);
    if (jit_count)
        CUDA(cuModuleLoadDataEx, &app.module, image, jit_count, &jit_option, &jit_value);
    else
        CUDA(cuModuleLoadData, &app.module, image);
    memset(image, 0, size);
}

CUfunction context_function(const char *name)
{
    if (app.as_kernel) {
        if (!library)
            CUDA(cuLibraryLoadFromFile, &library, image_path, jit_count ? &jit_option : NULL,
                 jit_count ? &jit_value : NULL, jit_count, NULL, NULL, 0);
        CUDA(cuLibraryGetKernel, (CUkernel *)&latest_function, library, name);
        return latest_function;
    }
    if (!app.module)
        load_module();
    CUDA(cuModuleGetFunction, &latest_function, app.module, name);
    return latest_function;
}

CUstream context_new_stream(void)
{
    CUstream stream;
    CUDA(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
}

static void enter_context(void)
{
    CUDA(cuCtxSetCurrent, app.context);
    app.module = NULL;
    app.stream = context_new_stream();
    ended_function = latest_function;
}

static void use_device(const char *argument)
{
    device = app_number(argument, device);
    CUDA(cuDevicePrimaryCtxRetain, &app.context, device);
    enter_context();
}

void context_create(const char *argument)
{
    (void)argument;
#if CUDA_VERSION >= 13000
    CUDA(cuCtxCreate, &app.context, NULL, 0, device);
#else
    CUDA(cuCtxCreate, &app.context, 0, device);
#endif
    enter_context();
}

static void create_green_context(const char *argument)
{
    (void)argument;
    CUdevResource resource;
    CUdevResourceDesc description;
    CUDA(cuDeviceGetDevResource, device, &resource, CU_DEV_RESOURCE_TYPE_SM);
    CUDA(cuDevResourceGenerateDesc, &description, &resource, 1);
    CUDA(cuGreenCtxCreate, &green, description, device, CU_GREEN_CTX_DEFAULT_STREAM);
    CUDA(cuCtxFromGreenCtx, &app.context, green);
    enter_context();
}

/* The primary context ends along with a green one, which is its last user. */
static void end_through_green_context(void)
{
    create_green_context("");
    CUDA(cuDevicePrimaryCtxRelease, device);
    CUDA(cuGreenCtxDestroy, green);
    use_device("");
}

/* Ends the module or its context in the way named, and is ready to launch again. */
static void end(const char *way)
{
    if (strcmp(way, "module") == 0) {
        CUDA(cuModuleUnload, app.module);
        enter_context();
    } else if (strcmp(way, "library") == 0) {
        CUDA(cuLibraryUnload, library);
        library = NULL;
        enter_context();
    } else if (strcmp(way, "context") == 0) {
        CUDA(cuCtxDestroy, app.context);
        context_create("");
    } else if (strcmp(way, "green") == 0) {
        CUDA(cuGreenCtxDestroy, green);
        create_green_context("");
    } else if (strcmp(way, "through-green") == 0) {
        end_through_green_context();
    } else if (strcmp(way, "reset") == 0) {
        CUDA(cuDevicePrimaryCtxReset, device);
        use_device("");
    } else {
        CUDA(cuDevicePrimaryCtxRelease, device);
        use_device("");
    }
}

/* For a CUkernel, the stream decides on the context. */
static void increment_from_other_context(const char *argument)
{
    struct increment operands = increment_new();
    struct app own = app;
    context_create(argument);
    app = own;
    increment_launch(&operands);
    CUDA(cuCtxSetCurrent, app.context);
    increment_expect(&operands, 1);
}

static void choose_image(const char *name)
{
    snprintf(image_path, sizeof image_path, "images/%s", name);
}

/* Code is loaded with this JIT option, NUMBER=VALUE, or `threads=VALUE` for the largest block. */
static void choose_jit_option(const char *setting)
{
    jit_option = strstr(setting, "threads") ? CU_JIT_MAX_THREADS_PER_BLOCK
                                            : (CUjit_option)app_number(setting, 0);
    jit_value = (void *)(intptr_t)app_number(strchr(setting, '=') + 1, 0);
    jit_count = 1;
}

/* The simulation takes PTX behind Tile IR's magic number for Tile IR. */
static void load_as_tile(const char *argument)
{
    (void)argument;
    is_tile = true;
}

static void set_stack(const char *kib)
{
    CUDA(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, (size_t)app_number(kib, 0) << 10);
}

static void set_heap(const char *mib)
{
    CUDA(cuCtxSetLimit, CU_LIMIT_MALLOC_HEAP_SIZE, (size_t)app_number(mib, 0) << 20);
}

/* A real driver gives a handle out again most of the time, the simulated one always. */
static void expect_same_handle(const char *argument)
{
    (void)argument;
    char name[256];
    CUDA(cuDeviceGetName, name, sizeof name, device);
    if (strstr(name, "Simulated") && latest_function != ended_function)
        errx(1, "the handle did not come back");
}

const struct step context_steps[] = {
    {"device", use_device},
    {"context", context_create},
    {"green", create_green_context},
    {"end", end},
    {"image", choose_image},
    {"jit", choose_jit_option},
    {"tile", load_as_tile},
    {"stack", set_stack},
    {"heap", set_heap},
    {"same-handle", expect_same_handle},
    {"from-other-context", increment_from_other_context},
    {0},
};
