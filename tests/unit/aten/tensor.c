#include "tests/unit/aten/tensor.h"

#include "tests/unit/support/unit.h"

#include <math.h>
#include <stdlib.h>

#define MEMORY_BYTES (128 << 20)

static _Alignas(MARGIN) unsigned char actual[MEMORY_BYTES], expected[MEMORY_BYTES];
static size_t used;
static uint64_t seed;

unsigned random_start(void)
{
    const char *wanted = getenv("TEST_ROUNDS");
    unsigned rounds = wanted ? (unsigned)strtoul(wanted, NULL, 10) : 1;
    seed = rounds;
    return rounds;
}

void tensor_memory_reset(void)
{
    used = 0;
}

size_t tensor_memory_used(void)
{
    return used;
}

void *tensor_address(const struct tensor *tensor)
{
    return actual + tensor->start;
}

unsigned random_draw(size_t count)
{
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)((seed >> 33) % count);
}

unsigned type_size(enum type type)
{
    return type == F32 || type == I32 ? 4 : type == F16 || type == BF16 ? 2 : 1;
}

unsigned tensor_count(const struct tensor *tensor)
{
    unsigned count = 1;
    for (int dim = 0; dim < tensor->dims; dim++)
        count *= tensor->sizes[dim];
    return count;
}

static size_t offset_of(const struct tensor *tensor, unsigned index)
{
    size_t offset = tensor->start;
    for (int dim = 0; dim < tensor->dims; index /= tensor->sizes[dim++])
        offset += (size_t)(index % tensor->sizes[dim]) * tensor->strides[dim];
    return offset;
}

size_t tensor_bytes(const struct tensor *tensor)
{
    return offset_of(tensor, tensor_count(tensor) - 1) - tensor->start + type_size(tensor->type);
}

struct tensor tensor_draw_shape(int dims)
{
    struct tensor tensor = {.dims = dims};
    unsigned count = 1;
    for (int dim = 0; dim < dims - 1; count *= tensor.sizes[dim++]) {
        unsigned size = PICK(1, 2, 3, 4, 7, 8, 12, 16, 24, 32, 49, 64, 65, 96, 128, 200, 1027);
        tensor.sizes[dim] = count * size <= LEAST_COUNT >> (dims - dim) ? size : 2;
    }
    tensor.sizes[dims - 1] = LEAST_COUNT / count + PICK(1, 2, 8 - LEAST_COUNT / count % 8);
    return tensor;
}

void tensor_draw_strides(struct tensor *tensor, int first, bool is_plain)
{
    unsigned stride = type_size(tensor->type) * (is_plain || random_draw(8) ? 1 : 2);
    int padded = is_plain ? -1 : (int)random_draw(2 * (size_t)tensor->dims);
    for (int step = 0; step < tensor->dims; step++) {
        int dim = step == 0 ? first : step <= first ? step - 1 : step;
        tensor->strides[dim] = stride;
        stride *= tensor->sizes[dim];
        stride += dim == padded ? type_size(tensor->type) * PICK(1, 4, 8) : 0;
    }
}

void tensor_broadcast(struct tensor *tensor)
{
    for (int dim = 0; dim < tensor->dims; dim++)
        tensor->strides[dim] *= random_draw(2);
}

void tensor_reach(const struct tensor *tensor)
{
    size_t end = (tensor->start + tensor_bytes(tensor)) / MARGIN * MARGIN + 2 * (size_t)MARGIN;
    used = end > used ? end : used;
    assert_true(used <= MEMORY_BYTES);
}

void tensor_place(struct tensor *tensor)
{
    tensor->start = used + MARGIN + (random_draw(4) ? 0 : random_draw(8) * type_size(tensor->type));
    tensor_reach(tensor);
}

void tensor_place_over(struct tensor *tensor, const struct tensor *other)
{
    tensor->start = other->start / 4 * 4 + (size_t)PICK(0, 0, 4, 4096);
    tensor_reach(tensor);
}

void tensor_each_overlap(void (*check)(const struct tensor *out, const struct tensor *input))
{
    const struct tensor plain = {F32, 2, {512, 512}, {4, 2048}, 0};
    const struct tensor apart = {F32, 2, {512, 512}, {4, 2048}, 1 << 24};
    check(&(struct tensor){F32, 2, {512, 512}, {0, 2048}, 0}, &apart);
    check(&(struct tensor){F32, 2, {512, 512}, {4, 2044}, 0}, &apart);
    check(&plain, &(struct tensor){F32, 2, {512, 512}, {2048, 4}, 0});
    check(&plain, &(struct tensor){F32, 2, {512, 512}, {4, 2048}, (1 << 20) - 4});
    check(&apart, &(struct tensor){F32, 2, {512, 512}, {4, 2048}, (15 << 20) + 4});
}

void tensor_memory_fill(bool has_nans)
{
    for (uint64_t at = 0, word; at < used; at += sizeof word) {
        random_draw(1);
        word = seed ^ seed >> 32;
        word &= has_nans ? UINT64_MAX : ~UINT64_C(0x0400040004000400);
        memcpy(actual + at, &word, sizeof word);
    }
    memcpy(expected, actual, used);
}

void tensor_memory_compare(const struct rule *rule, unsigned launch)
{
    if (memcmp(actual, expected, used) != 0)
        unit_fail("%s is wrong in launch %u", rule->name, launch);
}

static float from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float half_to_float(uint32_t bits)
{
    uint32_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31 ? from_bits(0x7f800000 | (fraction ? 1 << 22 : 0) | fraction << 13)
                 : exponent     ? from_bits((exponent + 112) << 23 | fraction << 13)
                                : ldexpf((float)fraction, -24);
    return bits >> 15 ? -size : size;
}

static uint32_t float_to_half(uint32_t bits)
{
    float size = fabsf(from_bits(bits));
    uint32_t sign = bits >> 16 & 0x8000;
    if (!(size < 65520))
        return sign | (isnan(size) ? 0x7e00 | (bits >> 13 & 1023) : 0x7c00);
    int exponent = ilogbf(fmaxf(size, 0x1p-14f));
    return sign |
           (((uint32_t)(exponent + 14) << 10) + (uint32_t)rintf(ldexpf(size, 10 - exponent)));
}

float type_to_float(enum type type, uint32_t bits)
{
    return type == F16    ? half_to_float(bits)
           : type == BOOL ? (float)(bits != 0)
           : type == U8   ? (float)bits
                          : from_bits(type == BF16 ? bits << 16 : bits);
}

uint32_t type_from_float(enum type type, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof value);
    return type == F32    ? bits
           : type == F16  ? float_to_half(bits)
           : isnan(value) ? 0x7fff
                          : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static uint32_t convert(enum type to, enum type from, uint32_t bits)
{
    return to == from ? bits : type_from_float(to, type_to_float(from, bits));
}

uint32_t tensor_load(const struct tensor *tensor, unsigned index, enum type as)
{
    uint32_t bits = 0;
    memcpy(&bits, expected + offset_of(tensor, index), type_size(tensor->type));
    return convert(as, tensor->type, bits);
}

void tensor_store(const struct tensor *tensor, unsigned index, enum type from, uint32_t bits)
{
    bits = convert(tensor->type, from, bits);
    memcpy(expected + offset_of(tensor, index), &bits, type_size(tensor->type));
}

const char *type_name(enum type type)
{
    return type == F32 ? "float" : type == F16 ? "c10::Half" : "c10::BFloat16";
}
