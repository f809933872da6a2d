/* What every generated kernel may call. Overloads let one rule serve buffers of any type. */
#define INLINED static __device__ __forceinline__
#define NOT_INLINED __attribute__((noinline))

#ifndef VARIABLE
#define VARIABLE(n) buffer##n
#endif

#define USUAL_COORDINATE(axis) (blockIdx.axis * blockDim.axis + threadIdx.axis)
#define WIDE_COORDINATE(axis) ((size_t)blockIdx.axis * blockDim.axis + threadIdx.axis)
#define FIXED_COORDINATE(axis) (threadIdx.axis + block_##axis * blockIdx.axis)
#define INTERLEAVED_COORDINATE(axis) (threadIdx.axis * gridDim.axis + blockIdx.axis)
#define MIRRORED_COORDINATE(axis)                                                                  \
    ((gridDim.axis - blockIdx.axis) * blockDim.axis - 1 - threadIdx.axis)

// clang-format off
/* The bits of a NaN depend on the processor, and on what the compiler folds. */
template <typename T> INLINED T canonical(T value) { return value == value ? value : 7; }
template <typename T> INLINED T bounded(T value) { return value > -1e9f && value < 1e9f ? value : 5; }

template <typename T> INLINED unsigned long long as_long(T value) { return value; }
INLINED unsigned long long as_long(float value) { return __float_as_uint(canonical(value)); }
INLINED unsigned long long as_long(double value) { return __double_as_longlong(canonical(value)); }
INLINED unsigned long long as_long(uint2 value) { return value.x + 3ull * value.y; }
INLINED unsigned long long as_long(uint4 value) { return value.x + 3 * value.y + 5 * value.z + 7 * value.w; }

template <typename T> INLINED unsigned as_unsigned(T value) { return as_long(value); }
INLINED unsigned as_unsigned(double value) { return as_long(value) ^ as_long(value) >> 32; }

template <typename T> INLINED float as_float(T value) { return value; }
INLINED float as_float(uint2 value) { return as_unsigned(value); }
INLINED float as_float(uint4 value) { return as_unsigned(value); }
template <typename T> INLINED double as_double(T value) { return value; }
INLINED double as_double(uint2 value) { return as_unsigned(value); }
INLINED double as_double(uint4 value) { return as_unsigned(value); }

template <typename T, typename V> INLINED void put(T &to, V value) { to = sizeof to == 8 ? as_long(value) : as_unsigned(value); }
template <typename V> INLINED void put(float &to, V value) { to = canonical(as_float(value)); }
template <typename V> INLINED void put(double &to, V value) { to = canonical(as_double(value)); }
template <typename V> INLINED void put(uint2 &to, V value) { unsigned u = as_unsigned(value); to = make_uint2(u, ~u); }
template <typename V> INLINED void put(uint4 &to, V value) { unsigned u = as_unsigned(value); to = make_uint4(u, ~u, u >> 1, 9); }

template <typename T, typename V> INLINED void add(T &to, V value) { put(to, as_long(to) + as_long(value)); }
template <typename V> INLINED void add(float &to, V value) { put(to, to + as_float(value)); }
template <typename V> INLINED void add(double &to, V value) { put(to, to + as_double(value)); }

template <typename T> static __device__ NOT_INLINED T returned(T value) { return value; }
template <typename T> static __device__ NOT_INLINED void add_by_call(T *to, unsigned value) { add(*to, value); }
template <typename T> static __device__ NOT_INLINED T mixed(T a, T b) { return a > b ? a - b : a * 3 + b; }

/* A divisor of -1 can overflow. */
template <typename T, typename U> INLINED U quotient(U a, U b) { return b + 1 > 1 ? (T)a / (T)b : a; }
template <typename T, typename U> INLINED U rest(U a, U b) { return b + 1 > 1 ? (T)a % (T)b : a; }

template <typename T> INLINED T *rebased(T *a, T *b) { return (T *)((size_t)a + ((size_t)b - (size_t)a) / sizeof(T) * sizeof(T)); }
template <typename T> INLINED T *by_mask(T *a, T *b, bool second) { return (T *)((size_t)a ^ (((size_t)a ^ (size_t)b) & -(size_t)second)); }
template <typename T> INLINED T *by_product(T *a, T *b, bool second) { return (T *)((size_t)a + ((size_t)b - (size_t)a) * second); }
template <typename T> INLINED T *rounded_down(T *a) { return (T *)(((size_t)a + sizeof(T) - 1) & -sizeof(T)); }
template <typename T> INLINED T *from_array(T *a, T *b, unsigned index) { T *all[] = {a, b, b, a}; return all[index & 3]; }
// clang-format on

struct Pair {
    short first;
    unsigned long long second;

    __device__ unsigned sum() const
    {
        return first + second;
    }
};

template <typename T>
static __device__ NOT_INLINED unsigned column_sum(const T *column, int count, size_t pitch)
{
    unsigned sum = 0;
    for (int k = 0; k < count; k++)
        sum = 3 * sum + as_unsigned(column[k * pitch]);
    return sum;
}

template <typename Part, typename T> INLINED unsigned part(const T &element, unsigned index)
{
    constexpr size_t size = sizeof(Part) < sizeof(T) ? sizeof(Part) : sizeof(T);
    const char *bytes = (const char *)&element + index * size % sizeof(T);
    Part value = 0;
    memcpy(&value, __builtin_assume_aligned(bytes, size), size);
    return value;
}

template <typename Part, typename T> INLINED void put_part(T &element, unsigned index, Part value)
{
    constexpr size_t size = sizeof(Part) < sizeof(T) ? sizeof(Part) : sizeof(T);
    char *bytes = (char *)&element + index * size % sizeof(T);
    memcpy(__builtin_assume_aligned(bytes, size), &value, size);
}

/* A part of a real number could make a signalling NaN, which the host treats in its own way. */
template <typename Part> INLINED void put_part(float &element, unsigned, Part value)
{
    put(element, value);
}

template <typename Part> INLINED void put_part(double &element, unsigned, Part value)
{
    put(element, value);
}

template <typename T> INLINED unsigned sum_of_four(const T *first)
{
    return as_unsigned(first[0]) + 3 * as_unsigned(first[1]) + 5 * as_unsigned(first[2]) +
           7 * as_unsigned(first[3]);
}

template <int LENGTH> INLINED unsigned sum_of_bytes(const unsigned char *first)
{
    unsigned sum = 0;
    for (int i = 0; i < LENGTH; i++)
        sum = 3 * sum + first[i];
    return sum;
}

template <typename T> INLINED void add_by_exchange(T *to, unsigned value)
{
    T seen = *to, expected;
    do {
        expected = seen;
        seen = atomicCAS(to, expected, expected + value);
    } while (seen != expected);
}
