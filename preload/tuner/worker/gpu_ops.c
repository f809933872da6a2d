#include "preload/tuner/worker/gpu_ops.h"

#include <stdlib.h>
#include <string.h>

#define BLOCK 256
#define BLOCKS_PER_SM 8
#define BYTES_PER_BLOCK (BLOCK * UINT64_C(128))

/* About the fastest clock. A slower one only makes a gate more patient. */
#define CYCLES_PER_US 2000

/* What work takes of the GPU, which also has to come over from the application for each wait. */
#define BYTES_PER_US 1e6
#define OPERATION_US 3
#define SWITCH_US 150

__asm__(".pushsection .rodata\n"
        ".balign 64\n"
        "gpu_ops_image: .incbin \"gpu_ops.fatbin\"\n"
        "gpu_ops_ptx: .incbin \"gpu_ops.ptx\"\n"
        ".byte 0\n"
        ".popsection");
extern const char gpu_ops_ptx[] __attribute__((visibility("hidden")));
extern const char gpu_ops_image[] __attribute__((visibility("hidden")));

static const char *const function_names[GPU_OP_COUNT] = {
    [GPU_OP_COMPARE] = "ktune_compare",
    [GPU_OP_ERRORS] = "ktune_errors",
    [GPU_OP_EXPECT_ACTUAL] = "ktune_expect_actual",
    [GPU_OP_MAGNITUDE] = "ktune_magnitude",
    [GPU_OP_FILL_PATTERN] = "ktune_fill_pattern",
    [GPU_OP_CHECK_PATTERN] = "ktune_check_pattern",
    [GPU_OP_PERTURB] = "ktune_perturb",
    [GPU_OP_NUDGE] = "ktune_nudge",
    [GPU_OP_SWEEP] = "ktune_sweep",
    [GPU_OP_GATE] = "ktune_gate",
};

void gpu_ops_note(struct gpu_ops *ops, CUresult result)
{
    if (ops->failure == CUDA_SUCCESS)
        ops->failure = result;
}

static void count_bytes(struct gpu_ops *ops, uint64_t size)
{
    ops->busy_us += OPERATION_US + (double)size / BYTES_PER_US;
}

int gpu_ops_finish(struct gpu_ops *ops, struct error *error)
{
    ops->busy_us += SWITCH_US;
    gpu_ops_note(ops, driver.stream_synchronize(ops->stream));
    return driver_check(ops->failure, "work on the sandbox's memory", error);
}

static void empty_slots(struct gpu_ops *ops)
{
    gpu_ops_fill(ops, ops->slots, 0xFF, ops->slot_count * sizeof(struct difference));
}

static CUresult load_image(struct gpu_ops *ops, const char *image)
{
    CUmodule module;
    CUresult result = driver.module_load_data(&module, image);
    for (int i = 0; result == CUDA_SUCCESS && i < GPU_OP_COUNT; i++)
        result = driver.module_get_function(&ops->functions[i], module, function_names[i]);
    return result;
}

/* The fatbin saves compiling, but only for the drivers and GPUs of the toolkit that built it. */
static CUresult load_kernels(struct gpu_ops *ops)
{
    int version = 0;
    driver.get_version(&version);
    if (version / 1000 >= CUDA_VERSION / 1000 && load_image(ops, gpu_ops_image) == CUDA_SUCCESS)
        return CUDA_SUCCESS;
    return load_image(ops, gpu_ops_ptx);
}

int gpu_ops_open(struct gpu_ops *ops, CUdevice device, struct error *error)
{
    int sms = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    *ops = (struct gpu_ops){.max_blocks = (sms > 0 ? (unsigned)sms : 1) * BLOCKS_PER_SM};
    CUresult result = load_kernels(ops);
    if (result == CUDA_SUCCESS)
        result = driver.stream_create(&ops->stream, CU_STREAM_NON_BLOCKING);
    for (size_t i = 0; !result && i < COUNT_OF(ops->events); i++)
        result = driver.event_create(&ops->events[i], CU_EVENT_DEFAULT);
    void *word = NULL;
    if (result == CUDA_SUCCESS)
        result = driver.host_allocate(&word, sizeof(uint64_t), CU_MEMHOSTALLOC_DEVICEMAP);
    if (word)
        ops->gates_opened = memset(word, 0, sizeof(uint64_t));
    return driver_check(result, "load the tuner's own kernels", error);
}

static int grow_slots(struct gpu_ops *ops, size_t capacity, struct error *error)
{
    free(ops->differences);
    ops->differences = calloc(capacity, sizeof(struct difference));
    if (!ops->differences)
        return error_no_memory(error);
    ops->slot_capacity = capacity;
    CUresult result = ops->slots ? driver.memory_free(ops->slots) : CUDA_SUCCESS;
    /* One more slot is the sweep's sink. */
    if (result == CUDA_SUCCESS)
        result = driver.memory_allocate(&ops->slots, (capacity + 1) * sizeof(struct difference));
    return driver_check(result, "allocate GPU memory", error);
}

int gpu_ops_set_slots(struct gpu_ops *ops, size_t count, struct error *error)
{
    if (count > ops->slot_capacity && grow_slots(ops, 2 * count, error) < 0)
        return -1;
    ops->slot_count = count;
    empty_slots(ops);
    return 0;
}

static void launch(struct gpu_ops *ops, enum gpu_op op, uint64_t size, void **arguments)
{
    count_bytes(ops, size);
    uint64_t wanted = size / BYTES_PER_BLOCK + 1;
    unsigned blocks = wanted < ops->max_blocks ? (unsigned)wanted : ops->max_blocks;
    gpu_ops_note(ops, driver.launch_kernel(ops->functions[op], blocks, 1, 1, size ? BLOCK : 1, 1, 1,
                                           0, ops->stream, arguments, NULL));
}

static CUdeviceptr slot_address(const struct gpu_ops *ops, size_t slot)
{
    return ops->slots + slot * sizeof(struct difference);
}

void gpu_ops_copy(struct gpu_ops *ops, uint64_t to, uint64_t from, uint64_t size)
{
    count_bytes(ops, size);
    gpu_ops_note(ops, driver.copy(to, from, size, ops->stream));
}

void gpu_ops_fill(struct gpu_ops *ops, uint64_t address, unsigned char value, uint64_t size)
{
    count_bytes(ops, size);
    gpu_ops_note(ops, driver.fill(address, value, size, ops->stream));
}

void gpu_ops_fill_pattern(struct gpu_ops *ops, uint64_t address, uint64_t size)
{
    launch(ops, GPU_OP_FILL_PATTERN, size, (void *[]){&address, &size});
}

void gpu_ops_perturb(struct gpu_ops *ops, struct perturbation perturbation)
{
    launch(ops, GPU_OP_PERTURB, perturbation.size, (void *[]){&perturbation});
}

void gpu_ops_nudge(struct gpu_ops *ops, uint64_t address, uint64_t size)
{
    launch(ops, GPU_OP_NUDGE, size, (void *[]){&address, &size});
}

void gpu_ops_sweep(struct gpu_ops *ops, uint64_t address, uint64_t size)
{
    CUdeviceptr sink = slot_address(ops, ops->slot_count);
    launch(ops, GPU_OP_SWEEP, size, (void *[]){&address, &size, &sink});
}

void gpu_ops_close_gate(struct gpu_ops *ops, double microseconds)
{
    uint64_t ticket = *ops->gates_opened + 1;
    long long cycles = (long long)(microseconds * CYCLES_PER_US);
    launch(ops, GPU_OP_GATE, 0, (void *[]){(void *)&ops->gates_opened, &ticket, &cycles});
}

void gpu_ops_open_gate(struct gpu_ops *ops)
{
    *ops->gates_opened += 1;
}

void gpu_ops_compare(struct gpu_ops *ops, size_t slot, struct comparison comparison)
{
    CUdeviceptr difference = slot_address(ops, slot);
    launch(ops, GPU_OP_COMPARE, comparison.size, (void *[]){&comparison, &difference});
}

void gpu_ops_check_pattern(struct gpu_ops *ops, size_t slot, uint64_t address, uint64_t size)
{
    CUdeviceptr difference = slot_address(ops, slot);
    launch(ops, GPU_OP_CHECK_PATTERN, size, (void *[]){&address, &size, &difference});
}

void gpu_ops_find_magnitude(struct gpu_ops *ops, size_t slot, struct comparison comparison)
{
    CUdeviceptr found = slot_address(ops, slot);
    launch(ops, GPU_OP_MAGNITUDE, comparison.size, (void *[]){&comparison, &found});
}

int gpu_ops_collect(struct gpu_ops *ops, struct error *error)
{
    gpu_ops_note(ops,
                 driver.copy_to_host(ops->differences, ops->slots,
                                     ops->slot_count * sizeof(struct difference), ops->stream));
    empty_slots(ops);
    return gpu_ops_finish(ops, error);
}

int gpu_ops_measure_errors(struct gpu_ops *ops, struct comparison comparison, struct errors *errors,
                           struct error *error)
{
    if (!ops->errors && driver_check(driver.memory_allocate(&ops->errors, sizeof *errors),
                                     "allocate GPU memory", error) < 0)
        return -1;
    gpu_ops_fill(ops, ops->errors, 0, sizeof *errors);
    launch(ops, GPU_OP_ERRORS, comparison.size, (void *[]){&comparison, &ops->errors});
    gpu_ops_note(ops, driver.copy_to_host(errors, ops->errors, sizeof *errors, ops->stream));
    return gpu_ops_finish(ops, error);
}

void gpu_ops_expect_actual(struct gpu_ops *ops, struct comparison comparison)
{
    launch(ops, GPU_OP_EXPECT_ACTUAL, comparison.size, (void *[]){&comparison});
}

uint64_t gpu_ops_read(struct gpu_ops *ops, uint64_t address, size_t size)
{
    uint64_t bits = 0;
    gpu_ops_note(ops, driver.copy_to_host(&bits, address, size, ops->stream));
    gpu_ops_note(ops, driver.stream_synchronize(ops->stream));
    return bits;
}
