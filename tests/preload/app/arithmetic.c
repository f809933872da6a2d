/* Steps that launch kernels one after the other, on numbers that floats hold exactly. */
#include "tests/preload/app/app.h"

#include <unistd.h>

#define POINTER sizeof(CUdeviceptr)

static const size_t pointer_and_int[] = {POINTER, sizeof(int), 0};
static float bias;

struct increment increment_new(void)
{
    return (struct increment){memory_new(app.n, (struct ramp){0, 1}),
                              memory_new(1, (struct ramp){0, 0})};
}

void increment_launch(struct increment *increment)
{
    launch("increment", (void *[]){&increment->x, &app.n, &increment->seen},
           (size_t[]){POINTER, sizeof(int), POINTER, 0});
}

void increment_expect(const struct increment *increment, int times)
{
    int mark;
    memory_expect(increment->x, app.n, (struct ramp){(float)times, 1}, 0);
    memory_read(&mark, increment->seen, sizeof mark);
    printf("%d ", mark);
}

static void increment_times(const char *argument)
{
    struct increment operands = increment_new();
    int times = app_number(argument, 1);
    for (int i = 0; i < times; i++)
        increment_launch(&operands);
    increment_expect(&operands, times);
}

/* Ten launches with no element to work on, as from a rank with an empty part. With `null`, there
 * are no buffers either. */
static void add_nothing(const char *form)
{
    CUdeviceptr x = strstr(form, "null") ? 0 : memory_new(1, (struct ramp){1, 0});
    int n = 0;
    for (int i = 0; i < 10; i++)
        launch("add", (void *[]){&x, &x, &x, &n},
               (size_t[]){POINTER, POINTER, POINTER, sizeof n, 0});
}

static void increment_every_size(const char *argument)
{
    for (app.n = 1; app.n <= app_number(argument, 0); app.n++)
        increment_times("1");
}

static void increment_as_dependent(const char *argument)
{
    (void)argument;
    struct increment operands = increment_new();
    operands.x = memory_new(app.n, (struct ramp){-5, 0});
    context_function("increment");
    launch("produce_late", (void *[]){&operands.x, &app.n}, pointer_and_int);
    app.dependent = true;
    increment_launch(&operands);
    app.dependent = false;
    increment_expect(&operands, 1);
}

static void increment_indirectly(const char *through)
{
    CUdeviceptr x = memory_new(app.n, (struct ramp){0, 1});
    if (strcmp(through, "table") == 0) {
        CUdeviceptr table = memory_new(2, (struct ramp){0, 0});
        memory_write(table, &x, sizeof x);
        launch("increment_table", (void *[]){&table, &app.n}, pointer_and_int);
    } else {
        CUdeviceptr end = x + app.n * sizeof(float);
        launch("increment_range", (void *[]){&x, &end}, (size_t[]){POINTER, POINTER, 0});
    }
    memory_expect(x, app.n, (struct ramp){1, 1}, 0);
}

/* z = x + y + bias. Prints "close" for a result that is not exact. The argument may be
 *   zeros, tiny   what the inputs hold
 *   solved        z already holds the result
 *   in-place      z is x
 *   twice         y is x
 *   null          there is no y
 *   struct        the arguments travel in one struct */
static void add(const char *form)
{
    float unit = strstr(form, "zeros") ? 0 : strstr(form, "tiny") ? 0x1p-40f : 1;
    struct {
        CUdeviceptr z, x, y;
        int n, padding;
    } p = {.x = memory_new(app.n, (struct ramp){unit, unit}), .n = app.n};
    /* It differs from run to run, as in real programs, and looks like no address. */
    p.padding = -getpid();
    float multiple = 1;
    if (!strstr(form, "null")) {
        multiple = strstr(form, "twice") ? 2 : 4;
        p.y = multiple == 2 ? p.x : memory_new(app.n, (struct ramp){3 * unit, 3 * unit});
    }
    struct ramp result = {multiple * unit + bias, multiple * unit};
    p.z = strstr(form, "in-place")
              ? p.x
              : memory_new(app.n, strstr(form, "solved") ? result : (struct ramp){0});
    if (strstr(form, "struct"))
        launch("add_struct", (void *[]){&p}, (size_t[]){sizeof p, 0});
    else
        launch("add", (void *[]){&p.z, &p.x, &p.y, &p.n},
               (size_t[]){POINTER, POINTER, POINTER, sizeof(int), 0});
    if (!memory_expect(p.z, app.n, result, 1e-5f))
        printf("close ");
}

static void add_with_handle(const char *kernel, unsigned long long handle, float added)
{
    CUdeviceptr x = memory_new(app.n, (struct ramp){1, 1});
    CUdeviceptr z = memory_new(app.n, (struct ramp){0, 0});
    CUdeviceptr y = 0;
    launch(kernel, (void *[]){&z, &x, &y, &app.n, &handle},
           (size_t[]){POINTER, POINTER, POINTER, sizeof(int), sizeof handle, 0});
    memory_expect(z, app.n, (struct ramp){1 + added, 1}, 0);
}

/* z = x + a bias, which a texture holds. The argument is that bias. */
static void add_from_texture(const char *argument)
{
    float value = (float)app_number(argument, 0);
    CUdeviceptr texel;
    CUDA(cuMemAlloc, &texel, sizeof value);
    memory_write(texel, &value, sizeof value);
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_LINEAR,
                                   .res.linear = {texel, CU_AD_FORMAT_FLOAT, 1, sizeof value}};
    CUtexObject texture;
    CUDA(cuTexObjectCreate, &texture, &resource, &(CUDA_TEXTURE_DESC){0}, NULL);
    add_with_handle("add_textured", texture, value);
}

/* Besides z = x, the kernel writes to a surface. */
static void add_beside_surface(const char *argument)
{
    (void)argument;
    CUDA_ARRAY3D_DESCRIPTOR shape = {.Width = 1,
                                     .Format = CU_AD_FORMAT_FLOAT,
                                     .NumChannels = 1,
                                     .Flags = CUDA_ARRAY3D_SURFACE_LDST};
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY};
    CUDA(cuArray3DCreate, &resource.res.array.hArray, &shape);
    CUsurfObject surface;
    CUDA(cuSurfObjectCreate, &surface, &resource);
    add_with_handle("add_to_surface", surface, 0);
}

static void set_constant_bias(const char *argument)
{
    CUdeviceptr address;
    bias = (float)app_number(argument, 0);
    app.kernel = "add_constant";
    context_function(app.kernel);
    CUDA(cuModuleGetGlobal, &address, NULL, app.module, "constant_bias");
    memory_write(address, &bias, sizeof bias);
}

/* By a kernel, so that the variable is never looked up. */
static void set_global_bias(const char *argument)
{
    bias = (float)app_number(argument, 0);
    app.kernel = "add_global";
    app_check(
        launch_try("set_global_bias", app.stream, 1, (void *[]){&bias}, (size_t[]){sizeof bias, 0}),
        "set_global_bias");
}

static void sum_ramp(float start, float slope, float error)
{
    CUdeviceptr x = memory_new(app.n, (struct ramp){0, slope});
    CUdeviceptr total = memory_new(1, (struct ramp){start, 0});
    launch("sum", (void *[]){&total, &x, &app.n}, (size_t[]){POINTER, POINTER, sizeof(int), 0});
    bool stores = app.kernel && strcmp(app.kernel, "sum_storing") == 0;
    float sum = slope * (float)app.n * (float)(app.n - 1) / 2;
    memory_expect(total, 1, (struct ramp){stores ? sum : start + sum, 0}, error);
}

/* The argument is what the total holds at the launch. */
static void sum_exactly(const char *argument)
{
    sum_ramp((float)app_number(argument, 0), 1, 0);
}

static void sum_with_rounding(const char *argument)
{
    sum_ramp((float)app_number(argument, 0), 0.1f, 1e-3f);
}

/* The total is the input's fifth element, so it is aligned like the input. Prints the sum. */
static void sum_into_input(const char *argument)
{
    (void)argument;
    CUdeviceptr x = memory_new(app.n, (struct ramp){0, 1});
    CUdeviceptr total = x + 4 * sizeof(float);
    launch("sum", (void *[]){&total, &x, &app.n}, (size_t[]){POINTER, POINTER, sizeof(int), 0});
    float sum;
    memory_read(&sum, total, sizeof sum);
    printf("%.0f ", sum);
}

static void count_times(const char *argument)
{
    CUdeviceptr total = memory_new(1, (struct ramp){0, 0});
    for (int i = 0; i < app_number(argument, 1); i++)
        launch("count", (void *[]){&total, &app.n}, pointer_and_int);
    int counted;
    memory_read(&counted, total, sizeof counted);
    printf("%d ", counted);
}

const struct step arithmetic_steps[] = {
    {"increment", increment_times},
    {"every-size", increment_every_size},
    {"dependent", increment_as_dependent},
    {"indirect", increment_indirectly},
    {"add", add},
    {"add-nothing", add_nothing},
    {"texture", add_from_texture},
    {"surface", add_beside_surface},
    {"constant-bias", set_constant_bias},
    {"global-bias", set_global_bias},
    {"count", count_times},
    {"sum", sum_exactly},
    {"sum-into-input", sum_into_input},
    {"rounded-sum", sum_with_rounding},
    {0},
};
