#include "tests/differential/layout.h"

#include "tests/differential/random.h"

#include <assert.h>

enum {
    /* On both sides of a buffer, and as aligned as cuMemAlloc's results. */
    PADDING = 256,
};

struct layout {
    const struct test_kernel *kernel;
    const struct layout_seeds *seeds;
    struct input *input;
    /* For each buffer: the first of its allocation, and the first of those that it overlaps. */
    unsigned allocation_of[MOST_BUFFERS];
    unsigned overlapped[MOST_BUFFERS];
};

static bool may_overlap(const struct buffer *a, const struct buffer *b)
{
    return a->role == b->role && a->type == b->type && a->operation == b->operation &&
           a->role != ROLE_ZEROS && a->role != ROLE_ADDRESS;
}

static bool is_allocated(const struct buffer *buffer)
{
    return !buffer_is_variable(buffer);
}

/* A variable has room only for the buffers that overlap it. */
static bool may_join(const struct layout *layout, unsigned index, unsigned first)
{
    const struct buffer *buffers = layout->kernel->buffers;
    if (buffers[first].storage == STORAGE_DEVICE)
        return may_overlap(&buffers[index], &buffers[first]);
    return first < index && layout->allocation_of[first] == first && is_allocated(&buffers[first]);
}

static unsigned choose_allocation(const struct layout *layout, unsigned index)
{
    const struct buffer *buffers = layout->kernel->buffers, *buffer = &buffers[index];
    struct random random = random_stream(layout->seeds->allocations, index);
    if (buffer->storage == STORAGE_WITH_FIRST)
        return layout->allocation_of[0];
    if (!is_allocated(buffer) || !random_chance(&random, layout->seeds->sharing_percent))
        return index;
    unsigned chosen = index, total = 0;
    for (unsigned first = 0; first < layout->kernel->buffer_count; first++) {
        /* Others may have to follow the first buffer, and would not fit into a variable. */
        if (!may_join(layout, index, first) || (index == 0 && layout->kernel->has_distances))
            continue;
        unsigned weight = may_overlap(buffer, &buffers[first]) ? 8 : 1;
        total += weight;
        if (random_below(&random, total) < weight)
            chosen = first;
    }
    return chosen;
}

static unsigned choose_overlapped(const struct layout *layout, unsigned index)
{
    const struct buffer *buffers = layout->kernel->buffers;
    struct random random = random_stream(layout->seeds->overlap, index);
    if (!is_allocated(&buffers[layout->allocation_of[index]]))
        return layout->allocation_of[index];
    for (unsigned other = 0; other < index; other++)
        if (layout->allocation_of[other] == layout->allocation_of[index] &&
            may_overlap(&buffers[index], &buffers[other]) &&
            random_chance(&random, layout->seeds->overlap_percent))
            return layout->overlapped[other];
    return index;
}

static size_t buffer_size(const struct layout *layout, unsigned index)
{
    const struct buffer *buffer = &layout->kernel->buffers[index];
    return buffer_length(buffer, layout->input->pitch) * types[buffer->type].size;
}

/* Gives the address after the allocation. */
static uint64_t place_allocation(const struct layout *layout, unsigned first, uint64_t start)
{
    struct input *input = layout->input;
    uint64_t end = start + PADDING;
    for (unsigned i = 0; i < layout->kernel->buffer_count; i++) {
        if (layout->allocation_of[i] != first || layout->overlapped[i] != i)
            continue;
        size_t element = types[layout->kernel->buffers[i].type].size;
        end += layout->seeds->alignments[i] % 8 * element;
        input->buffers[i] = (struct range){end, buffer_size(layout, i)};
        end = round_up(end + input->buffers[i].size, PADDING) + PADDING;
    }
    input->allocations[input->allocation_count++] = (struct range){start, end - start};
    return end;
}

static void place_variable(const struct layout *layout, unsigned index, uint64_t address)
{
    struct input *input = layout->input;
    struct range range = {address, buffer_size(layout, index)};
    input->buffers[index] = range;
    input->allocations[input->allocation_count++] = range;
    input->regions[input->region_count++] = range;
}

static void place_overlapping(const struct layout *layout, unsigned index)
{
    const struct buffer *buffer = &layout->kernel->buffers[index];
    struct random random = random_stream(~layout->seeds->overlap, index);
    size_t rows = random_chance(&random, 60) ? 0 : 1 + random_below(&random, MOST_ROWS_APART);
    size_t offset = rows * types[buffer->type].size;
    if (buffer->role == ROLE_OWNED)
        offset *= layout->input->pitch;
    struct range under = layout->input->buffers[layout->overlapped[index]];
    layout->input->buffers[index] = (struct range){under.address + offset, under.size - offset};
}

void layout_make(struct input *input, const struct test_kernel *kernel,
                 const struct placement *placement, const struct layout_seeds *seeds)
{
    struct layout layout = {.kernel = kernel, .seeds = seeds, .input = input};
    uint64_t end = placement->heap;
    input->region_count = 1;
    for (unsigned i = 0; i < kernel->buffer_count; i++) {
        layout.allocation_of[i] = choose_allocation(&layout, i);
        layout.overlapped[i] = choose_overlapped(&layout, i);
    }
    for (unsigned i = 0; i < kernel->buffer_count; i++) {
        if (!is_allocated(&kernel->buffers[i]))
            place_variable(&layout, i, placement->variables[i]);
        else if (layout.allocation_of[i] == i)
            end = place_allocation(&layout, i, end);
    }
    for (unsigned i = 0; i < kernel->buffer_count; i++)
        if (layout.overlapped[i] != i)
            place_overlapping(&layout, i);
    input->regions[0] = (struct range){placement->heap, end + PADDING - placement->heap};
    for (size_t i = 0; i < input->region_count; i++)
        input->memory_size += input->regions[i].size;
    assert(input->memory_size <= HEAP_SIZE);
}
