/* The tuner's own kernels. Each covers its memory with any one-dimensional grid. */
#include "preload/cuda/address.h"
#include "preload/tuner/worker/gpu_ops_types.h"

namespace
{

/* Memory is walked in aligned chunks, so that most of it takes one wide access. */
constexpr uint64_t CHUNK = sizeof(ulonglong2);

constexpr unsigned MOST_THREADS = 1024;

template <typename Visit> __device__ void for_chunks(uint64_t address, uint64_t size, Visit visit)
{
    uint64_t end = address + size;
    uint64_t thread = uint64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    uint64_t stride = uint64_t(gridDim.x) * blockDim.x * CHUNK;
    for (uint64_t at = address / CHUNK * CHUNK + thread * CHUNK; at < end; at += stride)
        visit((at < address ? address : at) - address,
              (at + CHUNK > end ? end : at + CHUNK) - address);
}

__device__ ulonglong2 &chunk_at(uint64_t address)
{
    return *reinterpret_cast<ulonglong2 *>(address);
}

__device__ bool same(ulonglong2 left, ulonglong2 right)
{
    return left.x == right.x && left.y == right.y;
}

__device__ uint64_t load(uint64_t address, uint32_t bytes)
{
    return bytes == 1   ? *reinterpret_cast<uint8_t *>(address)
           : bytes == 2 ? *reinterpret_cast<uint16_t *>(address)
           : bytes == 4 ? *reinterpret_cast<uint32_t *>(address)
                        : *reinterpret_cast<uint64_t *>(address);
}

__device__ void store(uint64_t address, uint32_t bytes, uint64_t bits)
{
    if (bytes == 1)
        *reinterpret_cast<uint8_t *>(address) = uint8_t(bits);
    else if (bytes == 2)
        *reinterpret_cast<uint16_t *>(address) = uint16_t(bits);
    else if (bytes == 4)
        *reinterpret_cast<uint32_t *>(address) = uint32_t(bits);
    else
        *reinterpret_cast<uint64_t *>(address) = bits;
}

__device__ void lower(unsigned long long *least, unsigned long long value)
{
    if (value < *static_cast<volatile unsigned long long *>(least))
        atomicMin(least, value);
}

/* One thread's share of a finding. It meets its offsets in rising order. */
struct differences {
    difference own = {~0ULL, ~0ULL};

    __device__ void add(uint64_t offset, uint32_t bytes)
    {
        own.first = own.first < offset ? own.first : offset;
        own.last_inverted = ~(offset + bytes - 1);
    }

    __device__ void publish(difference *shared) const
    {
        if (own.first == ~0ULL)
            return;
        lower(&shared->first, own.first);
        lower(&shared->last_inverted, own.last_inverted);
    }
};

__device__ bool matches(const comparison &check, uint64_t actual_bits, uint64_t expected_bits)
{
    if (actual_bits == expected_bits)
        return true;
    uint64_t poison = element_poison(check.element);
    if (!check.tolerant || actual_bits == poison || expected_bits == poison)
        return false;
    double actual = element_value(check.element, actual_bits);
    double expected = element_value(check.element, expected_bits);
    if (isnan(actual) || isnan(expected))
        return isnan(actual) && isnan(expected);
    return !isinf(actual) && !isinf(expected) &&
           fabs(actual - expected) <= check.atol + check.rtol * fabs(expected);
}

__device__ bool counts(const comparison &check, uint64_t offset, uint64_t actual, uint64_t expected)
{
    if (check.excused && actual == load(check.excused + offset, check.element.bytes))
        return false;
    return !check.only_telling || fabs(element_value(check.element, expected)) > check.atol;
}

__device__ unsigned long long bits_of(double value)
{
    return __double_as_longlong(value);
}

/* The bits of numbers that are not negative are in the order of their values. */
__device__ void lift(double *most, double value)
{
    if (value > *static_cast<volatile double *>(most))
        atomicMax(reinterpret_cast<unsigned long long *>(most), bits_of(value));
}

__device__ void add(unsigned long long *count, unsigned long long value)
{
    if (value)
        atomicAdd(count, value);
}

/* The oldest GPUs have no atomicAdd for doubles, and only one thread of a block should contend. */
__device__ void add_for_block(double *sum, double value)
{
    __shared__ double values[MOST_THREADS];
    values[threadIdx.x] = value;
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    for (unsigned i = 1; i < blockDim.x; i++)
        value += values[i];
    auto *word = reinterpret_cast<unsigned long long *>(sum);
    for (unsigned long long seen = 0, assumed = 1; seen != assumed;) {
        assumed = seen;
        seen = atomicCAS(word, assumed, bits_of(__longlong_as_double(assumed) + value));
    }
}

__device__ bool is_finite(double value)
{
    return !isnan(value) && !isinf(value);
}

__device__ void add_error(errors &sum, const comparison &check, uint64_t actual_bits,
                          uint64_t expected_bits)
{
    double actual = element_value(check.element, actual_bits);
    double expected = element_value(check.element, expected_bits);
    bool differs = !matches(check, actual_bits, expected_bits);
    if (is_finite(expected))
        sum.magnitude = fmax(sum.magnitude, fabs(expected));
    if (!is_finite(actual)) {
        sum.not_finite++;
        sum.unexpected += differs;
    } else if (!is_finite(expected)) {
        sum.missing++;
    } else if (differs) {
        sum.largest = fmax(sum.largest, fabs(actual - expected));
        sum.squares += (actual - expected) * (actual - expected);
    }
}

/* Read as any floating-point format it is near 1, so a read out of bounds changes results. It
 * depends on the address, so a copy from one margin to another shows too. */
__device__ uint64_t pattern_word(uint64_t address)
{
    uint64_t mixed = address / 8 * 0x9E3779B97F4A7C15ULL;
    return ((mixed ^ mixed >> 29) & 0x00FE00FE00FE00FEULL) | 0x3F013F013F013F01ULL;
}

__device__ ulonglong2 pattern_chunk(uint64_t address)
{
    return ulonglong2{pattern_word(address), pattern_word(address + 8)};
}

__device__ uint8_t pattern_byte(uint64_t address)
{
    return uint8_t(pattern_word(address) >> address % 8 * 8);
}

/* Twice or half the number, which keeps exact sums exact. Failing that it is 1, or a smaller power
 * of two that does not raise the magnitude. A byte stays as it is. */
__device__ uint64_t neighbour(element format, uint64_t bits, uint64_t magnitude)
{
    if (!format.fraction_bits)
        return bits;
    uint64_t unit = 1ULL << format.fraction_bits;
    uint64_t top = element_top_exponent(format);
    uint64_t exponent = bits >> format.fraction_bits & top;
    uint64_t largest = magnitude >> format.fraction_bits;
    if (exponent == 0 || exponent == top)
        return (largest && largest < top / 2 ? largest : top / 2) * unit;
    return exponent > top / 2 + 4 ? bits - unit : bits + unit;
}

/* Read as a float, it lies between 2^-32 and 2^32. Hardly any index or count is so large. */
__device__ bool looks_like_float(uint32_t bits)
{
    return (bits >> 23 & 0xFF) - (127 - 32) <= 64;
}

} // namespace

extern "C" __global__ void ktune_compare(comparison check, difference *found)
{
    differences different;
    bool in_step = !check.expected || (check.actual ^ check.expected) % CHUNK == 0;
    for_chunks(check.actual, check.size, [&](uint64_t from, uint64_t to) {
        if (to - from == CHUNK && in_step &&
            same(chunk_at(check.actual + from),
                 check.expected ? chunk_at(check.expected + from) : ulonglong2{0, 0}))
            return;
        uint32_t bytes = check.element.bytes;
        for (uint64_t offset = from; offset < to; offset += bytes) {
            uint64_t actual = load(check.actual + offset, bytes);
            uint64_t expected = check.expected ? load(check.expected + offset, bytes) : 0;
            if (!matches(check, actual, expected) && counts(check, offset, actual, expected))
                different.add(offset, bytes);
        }
    });
    different.publish(found);
}

extern "C" __global__ void ktune_errors(comparison check, errors *found)
{
    errors own = {};
    uint32_t bytes = check.element.bytes;
    for_chunks(check.actual, check.size, [&](uint64_t from, uint64_t to) {
        for (uint64_t offset = from; offset < to; offset += bytes)
            add_error(own, check, load(check.actual + offset, bytes),
                      load(check.expected + offset, bytes));
    });
    lift(&found->largest, own.largest);
    lift(&found->magnitude, own.magnitude);
    add_for_block(&found->squares, own.squares);
    add(&found->not_finite, own.not_finite);
    add(&found->unexpected, own.unexpected);
    add(&found->missing, own.missing);
}

extern "C" __global__ void ktune_expect_actual(comparison check)
{
    uint32_t bytes = check.element.bytes;
    for_chunks(check.actual, check.size, [&](uint64_t from, uint64_t to) {
        for (uint64_t offset = from; offset < to; offset += bytes) {
            uint64_t actual = load(check.actual + offset, bytes);
            if (is_finite(element_value(check.element, actual)) &&
                load(check.expected + offset, bytes) != element_poison(check.element))
                store(check.expected + offset, bytes, actual);
        }
    });
}

/* Without their signs, the bits of finite numbers are in the order of their values. */
extern "C" __global__ void ktune_magnitude(comparison check, difference *found)
{
    element format = check.element;
    uint64_t infinity = element_top_exponent(format) << format.fraction_bits;
    uint64_t largest = 0;
    for_chunks(check.actual, check.size, [&](uint64_t from, uint64_t to) {
        for (uint64_t offset = from; offset < to; offset += format.bytes) {
            uint64_t actual = load(check.actual + offset, format.bytes);
            uint64_t bits =
                counts(check, offset, actual, 0) ? actual & element_poison(format) >> 1 : 0;
            largest = bits < infinity && bits > largest ? bits : largest;
        }
    });
    lower(&found->first, ~largest);
}

extern "C" __global__ void ktune_fill_pattern(uint64_t address, uint64_t size)
{
    for_chunks(address, size, [&](uint64_t from, uint64_t to) {
        if (to - from == CHUNK)
            chunk_at(address + from) = pattern_chunk(address + from);
        else
            for (uint64_t at = address + from; at < address + to; at++)
                store(at, 1, pattern_byte(at));
    });
}

extern "C" __global__ void ktune_check_pattern(uint64_t address, uint64_t size, difference *found)
{
    differences different;
    for_chunks(address, size, [&](uint64_t from, uint64_t to) {
        if (to - from == CHUNK && same(chunk_at(address + from), pattern_chunk(address + from)))
            return;
        for (uint64_t offset = from; offset < to; offset++)
            if (load(address + offset, 1) != pattern_byte(address + offset))
                different.add(offset, 1);
    });
    different.publish(found);
}

extern "C" __global__ void ktune_perturb(perturbation change)
{
    uint32_t bytes = change.element.bytes;
    for_chunks(change.buffer, change.size, [&](uint64_t from, uint64_t to) {
        for (uint64_t offset = from; offset < to; offset += bytes) {
            uint64_t before = load(change.before + offset, bytes);
            uint64_t after = load(change.buffer + offset, bytes);
            bool changes = before == 0 && (after != 0 || !change.only_changed);
            store(change.buffer + offset, bytes,
                  changes ? neighbour(change.element, after, change.magnitude) : before);
        }
    });
}

/* Changes the last bit of about half of the floats, and of no pointer. Which half depends on the
 * address, so that a copy differs from its source. */
extern "C" __global__ void ktune_nudge(uint64_t address, uint64_t size)
{
    for_chunks(address, size, [&](uint64_t from, uint64_t to) {
        for (uint64_t at = (address + from + 7) / 8 * 8; at + 8 <= address + to; at += 8) {
            uint64_t word = load(at, 8);
            uint64_t floats = uint64_t(looks_like_float(word >> 32)) << 32 | looks_like_float(word);
            if (!MAY_BE_ADDRESS(word))
                store(at, 8, word ^ (floats & pattern_word(at) >> 1));
        }
    });
}

/* Draws memory into the L2 cache. The sink is there so that the loads are not optimised away. */
extern "C" __global__ void ktune_sweep(uint64_t address, uint64_t size, unsigned long long *sink)
{
    unsigned long long sum = 0;
    for_chunks(address, size, [&](uint64_t from, uint64_t to) {
        if (to - from == CHUNK)
            sum += chunk_at(address + from).x ^ chunk_at(address + from).y;
    });
    if (sum == 0x9E3779B97F4A7C15ULL)
        *sink = sum;
}

/* Holds its stream until the host has counted up to the ticket, or for so many cycles. */
extern "C" __global__ void ktune_gate(const volatile uint64_t *opened, uint64_t ticket,
                                      long long cycles)
{
    for (long long start = clock64(); *opened < ticket && clock64() - start < cycles;)
        continue;
}
