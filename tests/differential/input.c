#include "tests/differential/input.h"

#include "policy/base/text.h"
#include "tests/differential/layout.h"
#include "tests/differential/values.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

const char *const change_names[CHANGE_COUNT] = {
    [CHANGE_NOTHING] = "nothing",
    [CHANGE_DATA] = "data",
    [CHANGE_ONE_SCALAR] = "one scalar",
    [CHANGE_ALL_SCALARS] = "all scalars",
    [CHANGE_GRID] = "grid",
    [CHANGE_SIZE] = "size and grid",
    [CHANGE_BLOCK] = "block",
    [CHANGE_ALIGNMENT] = "alignment",
    [CHANGE_OVERLAP] = "overlap",
    [CHANGE_ALLOCATIONS] = "allocations",
    [CHANGE_EVERYTHING] = "everything",
};

/* Most change one thing, because a guard that refuses a second change hides a missing guard on
 * the first. */
static const enum change changes[] = {
    CHANGE_NOTHING,     CHANGE_DATA,    CHANGE_ONE_SCALAR,  CHANGE_ONE_SCALAR,
    CHANGE_ALL_SCALARS, CHANGE_GRID,    CHANGE_SIZE,        CHANGE_BLOCK,
    CHANGE_ALIGNMENT,   CHANGE_OVERLAP, CHANGE_ALLOCATIONS, CHANGE_ALLOCATIONS,
    CHANGE_EVERYTHING,
};

struct seeds {
    uint64_t data;
    uint64_t fields[MOST_FIELDS];
    uint64_t grid; /* 0 just covers the extents. */
    bool halves_block;
    struct layout_seeds layout;
};

unsigned input_count(void)
{
    return COUNT_OF(changes);
}

static void change_fields(struct seeds *seeds, const struct test_kernel *kernel,
                          struct random *random, enum meaning first, enum meaning last)
{
    for (unsigned i = 0; i < kernel->field_count; i++)
        if (kernel->fields[i].meaning >= first && kernel->fields[i].meaning <= last)
            seeds->fields[i] = random_next(random);
}

static void change_one_scalar(struct seeds *seeds, const struct test_kernel *kernel,
                              struct random *random)
{
    unsigned index;
    do
        index = random_below(random, kernel->field_count);
    while (kernel->fields[index].meaning < MEANING_EXTENT);
    seeds->fields[index] = random_next(random);
}

static void change_alignments(struct seeds *seeds, struct random *random, unsigned percent)
{
    for (unsigned i = 0; i < MOST_BUFFERS; i++)
        if (random_chance(random, percent))
            seeds->layout.alignments[i] = random_next(random);
}

static void change_overlap(struct seeds *seeds, struct random *random, unsigned percent)
{
    seeds->layout.overlap = random_next(random);
    seeds->layout.overlap_percent = percent;
}

static void change_allocations(struct seeds *seeds, struct random *random, unsigned percent)
{
    seeds->layout.allocations = random_next(random);
    seeds->layout.sharing_percent = percent;
}

static void change_everything(struct seeds *seeds, const struct test_kernel *kernel,
                              struct random *random)
{
    change_fields(seeds, kernel, random, MEANING_ADDRESS, MEANING_NUMBER);
    seeds->grid = random_chance(random, 15) ? random_next(random) : 0;
    change_alignments(seeds, random, 8);
    change_allocations(seeds, random, random_chance(random, 30) ? 70 : 0);
    change_overlap(seeds, random, 40);
}

static void apply(struct seeds *seeds, const struct test_kernel *kernel, struct random *random,
                  enum change change)
{
    seeds->data = random_next(random);
    seeds->halves_block = change == CHANGE_BLOCK && kernel->block_may_halve;
    if (change == CHANGE_NOTHING || change == CHANGE_EVERYTHING)
        change_everything(seeds, kernel, random);
    if (change == CHANGE_ONE_SCALAR)
        change_one_scalar(seeds, kernel, random);
    if (change == CHANGE_ALL_SCALARS)
        change_fields(seeds, kernel, random, MEANING_PITCH, MEANING_NUMBER);
    if (change == CHANGE_SIZE)
        change_fields(seeds, kernel, random, MEANING_EXTENT, MEANING_EXTENT);
    if (change == CHANGE_GRID)
        seeds->grid = random_next(random);
    if (change == CHANGE_ALIGNMENT)
        change_alignments(seeds, random, 40);
    if (change == CHANGE_ALLOCATIONS) {
        change_allocations(seeds, random, 65);
        change_fields(seeds, kernel, random, MEANING_ADDRESS, MEANING_ADDRESS);
    }
    if (change == CHANGE_OVERLAP || change == CHANGE_ALLOCATIONS)
        change_overlap(seeds, random, 90);
}

/* Half are multiples of 8, as the sizes at which accesses can be joined are. */
static uint64_t choose_extent(struct random *random, unsigned most)
{
    unsigned extent = most - random_below(random, random_chance(random, 75) ? most / 3 + 1 : most);
    return extent >= 8 && random_chance(random, 55) ? round_down(extent, 8) : extent;
}

static uint64_t choose_scalar(const struct test_kernel *kernel, const struct field *field,
                              struct random *random)
{
    switch (field->meaning) {
    case MEANING_EXTENT:
        return choose_extent(random, kernel->most_grid[field->index] * kernel->block[field->index]);
    case MEANING_PITCH:
        return kernel->columns +
               (random_chance(random, 60) ? 0 : random_below(random, MOST_PITCH_PADDING + 1));
    case MEANING_COUNT:
        return random_chance(random, 5) ? 0 : 1 + random_below(random, ROWS);
    case MEANING_SHIFT:
        return random_chance(random, 40)
                   ? 0
                   : (uint64_t)random_below(random, 2 * MOST_SHIFT + 1) - MOST_SHIFT;
    default:
        return values_choose(random, field->type);
    }
}

static void choose_scalars(struct input *input, const struct test_kernel *kernel,
                           const struct seeds *seeds)
{
    input->pitch = kernel->columns;
    for (unsigned i = 0; i < kernel->field_count; i++) {
        struct random random = random_stream(seeds->fields[i], 0);
        input->values[i] = choose_scalar(kernel, &kernel->fields[i], &random);
        if (kernel->fields[i].meaning == MEANING_PITCH)
            input->pitch = input->values[i];
    }
}

static void choose_shape(struct input *input, const struct test_kernel *kernel,
                         const struct seeds *seeds)
{
    struct shape *shape = &input->shape;
    struct random random = random_stream(seeds->grid, 0);
    *shape = (struct shape){.grid = {1, 1, 1}, .shared = kernel->shared};
    memcpy(shape->block, kernel->block, sizeof shape->block);
    for (unsigned i = 0; i < kernel->field_count; i++) {
        unsigned axis = kernel->fields[i].index;
        if (kernel->fields[i].meaning == MEANING_EXTENT)
            shape->grid[axis] = (uint32_t)howmany(input->values[i], kernel->block[axis]);
    }
    for (unsigned axis = 0; seeds->grid && axis < 3; axis++)
        shape->grid[axis] = 1 + random_below(&random, kernel->most_grid[axis]);
    if (seeds->halves_block)
        shape->block[0] /= 2;
}

static uint64_t address_value(const struct input *input, const struct test_kernel *kernel,
                              const struct field *field, uint64_t seed)
{
    const struct buffer *buffer = &kernel->buffers[field->index];
    uint64_t address = input->buffers[field->index].address;
    switch (field->meaning) {
    case MEANING_END:
        return address + ROWS * input->pitch * types[buffer->type].size;
    case MEANING_HIGH_HALF:
        return address >> 32;
    case MEANING_DISTANCE:
        return address - input->buffers[0].address;
    default:
        return buffer->may_be_null && seed % 3 == 0 ? 0 : address;
    }
}

static void write_arguments(struct input *input, const struct test_kernel *kernel,
                            const struct seeds *seeds)
{
    for (unsigned i = 0; i < kernel->field_count; i++) {
        const struct field *field = &kernel->fields[i];
        unsigned char *parameter = input->parameters[field->place.parameter];
        if (field->meaning < MEANING_EXTENT)
            input->values[i] = address_value(input, kernel, field, seeds->fields[i]);
        memcpy(parameter + field->place.offset, &input->values[i], field->place.size);
        input->arguments[field->place.parameter] = parameter;
    }
}

void input_choose(struct input *input, const struct test_kernel *kernel,
                  const struct placement *placement, unsigned number)
{
    struct seeds seeds = {0};
    struct random first = random_stream(kernel->seed, 100);
    struct random later = random_stream(kernel->seed, 100 + number);
    apply(&seeds, kernel, &first, CHANGE_NOTHING);
    if (number > 0)
        apply(&seeds, kernel, &later, changes[number]);
    *input = (struct input){.change = changes[number], .data_seed = seeds.data};
    choose_scalars(input, kernel, &seeds);
    choose_shape(input, kernel, &seeds);
    layout_make(input, kernel, placement, &seeds.layout);
    write_arguments(input, kernel, &seeds);
}

static void fill_addresses(const struct input *input, unsigned other, unsigned char *bytes)
{
    uint64_t addresses[1 + MOST_BUFFERS] = {input->buffers[other].address};
    for (unsigned i = 0; i < MOST_BUFFERS; i++)
        addresses[1 + i] = input->buffers[i].address;
    memcpy(bytes, addresses, sizeof addresses);
}

void input_fill(struct input *input, const struct test_kernel *kernel, unsigned char *memory)
{
    struct random random = random_stream(input->data_seed, 0);
    input->memory = memory;
    values_fill(&random, TYPE_U8, memory, input->memory_size);
    for (unsigned i = 0; i < kernel->buffer_count; i++) {
        const struct buffer *buffer = &kernel->buffers[i];
        unsigned char *bytes = memory + input_offset(input, input->buffers[i].address);
        if (buffer->role == ROLE_ADDRESS)
            fill_addresses(input, buffer->other, bytes);
        else if (buffer->role == ROLE_ZEROS)
            memset(bytes, 0, input->buffers[i].size);
        else
            values_fill(&random, buffer->type, bytes, input->buffers[i].size);
    }
}

uint64_t input_field(const struct input *input, struct argument_field field)
{
    uint64_t value = 0;
    memcpy(&value, input->parameters[field.parameter] + field.offset, field.size);
    return value;
}

uint64_t input_allocation(const struct input *input, uint64_t address)
{
    for (size_t i = 0; i < input->allocation_count; i++)
        if (address - input->allocations[i].address < input->allocations[i].size)
            return i + 1;
    return 0;
}

size_t input_offset(const struct input *input, uint64_t address)
{
    size_t offset = 0;
    const struct range *region = input->regions;
    for (; address - region->address >= region->size; region++)
        offset += region->size;
    return offset + (address - region->address);
}

uint64_t input_address(const struct input *input, size_t offset)
{
    const struct range *region = input->regions;
    for (; offset >= region->size; region++)
        offset -= region->size;
    return region->address + offset;
}

char *input_describe(const struct input *input, const struct test_kernel *kernel)
{
    const uint32_t *grid = input->shape.grid, *block = input->shape.block;
    struct text_builder text = {0};
    text_append_format(&text, "changes %s; grid %ux%ux%u, block %ux%ux%u, pitch %zu\n  arguments:",
                       change_names[input->change], grid[0], grid[1], grid[2], block[0], block[1],
                       block[2], input->pitch);
    for (unsigned i = 0; i < kernel->field_count; i++) {
        struct argument_field place = kernel->fields[i].place;
        text_append_format(&text, " [%u+%u]=%#" PRIx64, place.parameter, place.offset,
                           input_field(input, place));
    }
    for (unsigned i = 0; i < kernel->buffer_count; i++) {
        uint64_t address = input->buffers[i].address;
        text_append_format(&text, "\n  buffer %u: %#" PRIx64 " in allocation %" PRIu64, i, address,
                           input_allocation(input, address));
    }
    return required(text_finish(&text));
}
