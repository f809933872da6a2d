/* The ways to launch a kernel, and the steps that choose among them. */
#include "tests/preload/app/app.h"

#define BLOCK 64

static const char *way = "";

static bool way_has(const char *word)
{
    return strstr(way, word) != NULL;
}

/* Every argument here is aligned to its size, or is the only one. */
static size_t pack(char *packed, void **arguments, const size_t *sizes)
{
    size_t end = 0;
    for (size_t i = 0; sizes[i]; i++) {
        size_t offset = (end + sizes[i] - 1) / sizes[i] * sizes[i];
        memcpy(packed + offset, arguments[i], sizes[i]);
        end = offset + sizes[i];
    }
    return end;
}

CUresult launch_try(const char *name, CUstream stream, int threads, void **arguments,
                    const size_t *sizes)
{
    CUfunction function = context_function(name);
    unsigned grid = (threads + BLOCK - 1) / BLOCK;
    bool per_thread = way_has("ptsz");
    if (stream == (per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY))
        stream = NULL;
    if (way_has("cooperative"))
        return (per_thread ? cuda.cuLaunchCooperativeKernel_ptsz : cuda.cuLaunchCooperativeKernel)(
            function, grid, 1, 1, BLOCK, 1, 1, 0, stream, arguments);

    _Alignas(16) char packed[256] = {0};
    size_t size = pack(packed, arguments, sizes);
    void *options[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                       CU_LAUNCH_PARAM_END};
    void **extra = way_has("packed") ? options : NULL;
    void **parameters = extra ? NULL : arguments;
    if (!way_has("config") && !app.dependent)
        return (per_thread ? cuda.cuLaunchKernel_ptsz : cuda.cuLaunchKernel)(
            function, grid, 1, 1, BLOCK, 1, 1, 0, stream, parameters, extra);

    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {grid, 1, 1, BLOCK, 1, 1, 0, stream, &early, app.dependent};
    return (per_thread ? cuda.cuLaunchKernelEx_ptsz : cuda.cuLaunchKernelEx)(&config, function,
                                                                             parameters, extra);
}

void launch(const char *name, void **arguments, const size_t *sizes)
{
    name = app.kernel ? app.kernel : name;
    app_check(launch_try(name, app.stream, app.n, arguments, sizes), name);
}

/* Any of: config or cooperative for the entry point, ptsz, kernel for a CUkernel, packed for
 * `extra`. Launches then go to the default stream, whose meaning depends on the entry point. */
static void choose_way(const char *words)
{
    way = words;
    app.as_kernel = way_has("kernel");
    app.stream = way_has("ptsz") ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static void choose_kernel(const char *name)
{
    app.kernel = *name ? name : NULL;
}

static void choose_size(const char *argument)
{
    app.n = app_number(argument, 0);
}

/* Prints the driver's answers to an empty grid, too much shared memory and missing arguments. */
static void launch_invalid(const char *argument)
{
    (void)argument;
    struct increment operands = increment_new();
    CUfunction function = context_function("increment");
    unsigned grid = app.n / BLOCK;
    void *arguments[] = {&operands.x, &app.n, &operands.seen};
    const struct {
        unsigned grid, shared;
        void **arguments;
    } launches[] = {{0, 0, arguments}, {grid, 1 << 20, arguments}, {grid, 0, NULL}};
    for (size_t i = 0; i < sizeof launches / sizeof *launches; i++)
        printf("error=%d ",
               cuda.cuLaunchKernel(function, launches[i].grid, 1, 1, BLOCK, 1, 1,
                                   launches[i].shared, app.stream, launches[i].arguments, NULL));
    memory_expect(operands.x, app.n, (struct ramp){0, 1}, 0);
}

const struct step launch_steps[] = {
    {"way", choose_way},
    {"kernel", choose_kernel},
    {"n", choose_size},
    {"invalid", launch_invalid},
    {0},
};
