#include "preload/tuner/worker/toolbox.h"

#include <stdlib.h>
#include <string.h>

#define BLOCK 256
#define BLOCKS_PER_SM 8
#define BYTES_PER_BLOCK (BLOCK * UINT64_C(128))

/* About the fastest clock. A slower one only makes a gate more patient. */
#define CYCLES_PER_US 2000

__asm__(".pushsection .rodata\n"
        ".balign 64\n"
        "toolbox_image: .incbin \"kernels.fatbin\"\n"
        ".popsection");
extern const char toolbox_image[] __attribute__((visibility("hidden")));

static const char *const tool_names[TOOL_COUNT] = {
    [TOOL_COMPARE] = "ktune_compare",
    [TOOL_FILL_PATTERN] = "ktune_fill_pattern",
    [TOOL_CHECK_PATTERN] = "ktune_check_pattern",
    [TOOL_PERTURB] = "ktune_perturb",
    [TOOL_SWEEP] = "ktune_sweep",
    [TOOL_GATE] = "ktune_gate",
};

void toolbox_note(struct toolbox *toolbox, CUresult result)
{
    if (toolbox->failure == CUDA_SUCCESS)
        toolbox->failure = result;
}

int toolbox_finish(struct toolbox *toolbox, struct error *error)
{
    toolbox_note(toolbox, driver.stream_synchronize(toolbox->stream));
    return driver_check(toolbox->failure, "work on the sandbox's memory", error);
}

static void empty_slots(struct toolbox *toolbox)
{
    toolbox_fill(toolbox, toolbox->slots, 0xFF, toolbox->slot_count * sizeof(struct finding));
}

int toolbox_open(struct toolbox *toolbox, CUdevice device, struct error *error)
{
    int sms = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    *toolbox = (struct toolbox){.max_blocks = (sms > 0 ? (unsigned)sms : 1) * BLOCKS_PER_SM};
    CUmodule module;
    CUresult result = driver.module_load_data(&module, toolbox_image);
    for (int i = 0; result == CUDA_SUCCESS && i < TOOL_COUNT; i++)
        result = driver.module_get_function(&toolbox->tools[i], module, tool_names[i]);
    if (result == CUDA_SUCCESS)
        result = driver.stream_create(&toolbox->stream, CU_STREAM_NON_BLOCKING);
    for (size_t i = 0; !result && i < sizeof toolbox->events / sizeof *toolbox->events; i++)
        result = driver.event_create(&toolbox->events[i], CU_EVENT_DEFAULT);
    void *word = NULL;
    if (result == CUDA_SUCCESS)
        result = driver.host_allocate(&word, sizeof(uint64_t), CU_MEMHOSTALLOC_DEVICEMAP);
    if (word)
        toolbox->gates_opened = memset(word, 0, sizeof(uint64_t));
    return driver_check(result, "load the tuner's own kernels", error);
}

static int grow_slots(struct toolbox *toolbox, size_t capacity, struct error *error)
{
    free(toolbox->findings);
    toolbox->findings = calloc(capacity, sizeof(struct finding));
    if (!toolbox->findings)
        return error_no_memory(error);
    toolbox->slot_capacity = capacity;
    CUresult result = toolbox->slots ? driver.memory_free(toolbox->slots) : CUDA_SUCCESS;
    /* One more slot is the sweep's sink. */
    if (result == CUDA_SUCCESS)
        result = driver.memory_allocate(&toolbox->slots, (capacity + 1) * sizeof(struct finding));
    return driver_check(result, "allocate GPU memory", error);
}

int toolbox_set_slots(struct toolbox *toolbox, size_t count, struct error *error)
{
    if (count > toolbox->slot_capacity && grow_slots(toolbox, 2 * count, error) < 0)
        return -1;
    toolbox->slot_count = count;
    empty_slots(toolbox);
    return 0;
}

static void launch(struct toolbox *toolbox, enum tool tool, uint64_t size, void **arguments)
{
    uint64_t wanted = size / BYTES_PER_BLOCK + 1;
    unsigned blocks = wanted < toolbox->max_blocks ? (unsigned)wanted : toolbox->max_blocks;
    toolbox_note(toolbox, driver.launch_kernel(toolbox->tools[tool], blocks, 1, 1, size ? BLOCK : 1,
                                               1, 1, 0, toolbox->stream, arguments, NULL));
}

static CUdeviceptr slot_address(const struct toolbox *toolbox, size_t slot)
{
    return toolbox->slots + slot * sizeof(struct finding);
}

void toolbox_copy(struct toolbox *toolbox, uint64_t to, uint64_t from, uint64_t size)
{
    toolbox_note(toolbox, driver.copy(to, from, size, toolbox->stream));
}

void toolbox_fill(struct toolbox *toolbox, uint64_t address, unsigned char value, uint64_t size)
{
    toolbox_note(toolbox, driver.fill(address, value, size, toolbox->stream));
}

void toolbox_fill_pattern(struct toolbox *toolbox, uint64_t address, uint64_t size)
{
    launch(toolbox, TOOL_FILL_PATTERN, size, (void *[]){&address, &size});
}

void toolbox_perturb(struct toolbox *toolbox, struct perturbation perturbation)
{
    launch(toolbox, TOOL_PERTURB, perturbation.size, (void *[]){&perturbation});
}

void toolbox_sweep(struct toolbox *toolbox, uint64_t address, uint64_t size)
{
    CUdeviceptr sink = slot_address(toolbox, toolbox->slot_count);
    launch(toolbox, TOOL_SWEEP, size, (void *[]){&address, &size, &sink});
}

void toolbox_close_gate(struct toolbox *toolbox, double microseconds)
{
    uint64_t ticket = *toolbox->gates_opened + 1;
    long long cycles = (long long)(microseconds * CYCLES_PER_US);
    launch(toolbox, TOOL_GATE, 0, (void *[]){(void *)&toolbox->gates_opened, &ticket, &cycles});
}

void toolbox_open_gate(struct toolbox *toolbox)
{
    *toolbox->gates_opened += 1;
}

void toolbox_compare(struct toolbox *toolbox, size_t slot, struct comparison comparison)
{
    CUdeviceptr finding = slot_address(toolbox, slot);
    launch(toolbox, TOOL_COMPARE, comparison.size, (void *[]){&comparison, &finding});
}

void toolbox_check_pattern(struct toolbox *toolbox, size_t slot, uint64_t address, uint64_t size)
{
    CUdeviceptr finding = slot_address(toolbox, slot);
    launch(toolbox, TOOL_CHECK_PATTERN, size, (void *[]){&address, &size, &finding});
}

int toolbox_collect(struct toolbox *toolbox, struct error *error)
{
    toolbox_note(toolbox, driver.copy_to_host(toolbox->findings, toolbox->slots,
                                              toolbox->slot_count * sizeof(struct finding),
                                              toolbox->stream));
    empty_slots(toolbox);
    return toolbox_finish(toolbox, error);
}

uint64_t toolbox_read(struct toolbox *toolbox, uint64_t address, size_t size)
{
    uint64_t bits = 0;
    toolbox_note(toolbox, driver.copy_to_host(&bits, address, size, toolbox->stream));
    toolbox_note(toolbox, driver.stream_synchronize(toolbox->stream));
    return bits;
}
