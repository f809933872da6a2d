/* Device mathematics on the C library. The fast intrinsics are as exact as the plain functions. */
#ifndef KTUNE_SIM_SHIM_MATH_H
#define KTUNE_SIM_SHIM_MATH_H

#ifdef __CUDACC_RTC__
#define SIM_UNARY(name)                                                                            \
    extern "C" double name(double) noexcept;                                                       \
    extern "C" float name##f(float) noexcept;                                                      \
    SIM_INLINE float name(float x)                                                                 \
    {                                                                                              \
        return name##f(x);                                                                         \
    }
#define SIM_BINARY(name)                                                                           \
    extern "C" double name(double, double) noexcept;                                               \
    extern "C" float name##f(float, float) noexcept;                                               \
    SIM_INLINE float name(float x, float y)                                                        \
    {                                                                                              \
        return name##f(x, y);                                                                      \
    }
#define SIM_CLASS(name)                                                                            \
    template <typename T> bool name(T x)                                                           \
    {                                                                                              \
        return __builtin_##name(x);                                                                \
    }

// clang-format off
SIM_UNARY(exp) SIM_UNARY(exp2) SIM_UNARY(expm1) SIM_UNARY(log) SIM_UNARY(log2) SIM_UNARY(log10)
SIM_UNARY(log1p) SIM_UNARY(sqrt) SIM_UNARY(cbrt) SIM_UNARY(sin) SIM_UNARY(cos) SIM_UNARY(tan)
SIM_UNARY(atan) SIM_UNARY(tanh) SIM_UNARY(erf) SIM_UNARY(erfc) SIM_UNARY(fabs) SIM_UNARY(floor)
SIM_UNARY(ceil) SIM_UNARY(trunc) SIM_UNARY(round) SIM_UNARY(rint) SIM_UNARY(nearbyint)
SIM_BINARY(fmax) SIM_BINARY(fmin) SIM_BINARY(pow) SIM_BINARY(fmod) SIM_BINARY(atan2)
SIM_BINARY(hypot) SIM_BINARY(copysign) SIM_BINARY(nextafter)
SIM_CLASS(isnan) SIM_CLASS(isinf) SIM_CLASS(isfinite) SIM_CLASS(signbit)
    // clang-format on

    extern "C" double fma(double, double, double) noexcept;
extern "C" float fmaf(float, float, float) noexcept;
SIM_INLINE float fma(float x, float y, float z)
{
    return fmaf(x, y, z);
}
template <typename T> T abs(T x)
{
    return x <= 0 ? 0 - x : x;
}
#endif

/* glibc's <math.h> declares several of these names for itself. */
#define __expf(x) expf(x)
#define __logf(x) logf(x)
#define __log2f(x) log2f(x)
#define __sinf(x) sinf(x)
#define __cosf(x) cosf(x)
#define __powf(x, y) powf(x, y)

#define SIM_FUNCTION(Result, name, parameters, value)                                              \
    SIM_INLINE Result name parameters                                                              \
    {                                                                                              \
        return value;                                                                              \
    }

SIM_FUNCTION(float, rsqrtf, (float x), 1 / sqrtf(x))
SIM_FUNCTION(double, rsqrt, (double x), 1 / sqrt(x))
SIM_FUNCTION(float, __saturatef, (float x), fminf(fmaxf(x, 0), 1))
SIM_FUNCTION(float, __frcp_rn, (float x), 1 / x)
SIM_FUNCTION(float, __fsqrt_rn, (float x), sqrtf(x))
SIM_FUNCTION(float, __fadd_rn, (float x, float y), x + y)
SIM_FUNCTION(float, __fsub_rn, (float x, float y), x - y)
SIM_FUNCTION(float, __fmul_rn, (float x, float y), (x * y))
SIM_FUNCTION(float, __fdiv_rn, (float x, float y), x / y)
SIM_FUNCTION(float, __fdividef, (float x, float y), x / y)
SIM_FUNCTION(float, __fmaf_rn, (float x, float y, float z), fmaf(x, y, z))
SIM_FUNCTION(double, __drcp_rn, (double x), 1 / x)
SIM_FUNCTION(double, __dsqrt_rn, (double x), sqrt(x))
SIM_FUNCTION(double, __dadd_rn, (double x, double y), x + y)
SIM_FUNCTION(double, __dsub_rn, (double x, double y), x - y)
SIM_FUNCTION(double, __dmul_rn, (double x, double y), (x * y))
SIM_FUNCTION(double, __ddiv_rn, (double x, double y), x / y)
SIM_FUNCTION(double, __fma_rn, (double x, double y, double z), fma(x, y, z))
SIM_FUNCTION(int, __popc, (unsigned x), __builtin_popcount(x))
SIM_FUNCTION(int, __popcll, (unsigned long long x), __builtin_popcountll(x))
SIM_FUNCTION(int, __ffs, (int x), __builtin_ffs(x))
SIM_FUNCTION(int, __ffsll, (long long x), __builtin_ffsll(x))
SIM_FUNCTION(int, __clz, (int x), x ? __builtin_clz(x) : 32)
SIM_FUNCTION(int, __clzll, (long long x), x ? __builtin_clzll(x) : 64)
SIM_FUNCTION(unsigned, __umulhi, (unsigned x, unsigned y), (unsigned long long)x *y >> 32)
SIM_FUNCTION(int, __mulhi, (int x, int y), ((long long)x * y >> 32))
SIM_FUNCTION(unsigned long long, __umul64hi, (unsigned long long x, unsigned long long y),
             ((unsigned __int128)x * y >> 64))
SIM_FUNCTION(long long, __mul64hi, (long long x, long long y), ((__int128)x * y >> 64))
SIM_FUNCTION(unsigned, __umul24, (unsigned x, unsigned y), (x & 0xffffff) * (y & 0xffffff))
SIM_FUNCTION(int, __mul24, (int x, int y), (x << 8 >> 8) * (y << 8 >> 8))
SIM_FUNCTION(unsigned, __usad, (unsigned x, unsigned y, unsigned z), (x > y ? x - y : y - x) + z)
SIM_FUNCTION(unsigned, __sad, (int x, int y, unsigned z), (x > y ? x - y : y - x) + z)
SIM_FUNCTION(unsigned long long, sim_join, (unsigned low, unsigned high),
             (unsigned long long)high << 32 | low)
SIM_FUNCTION(unsigned, __funnelshift_l, (unsigned low, unsigned high, unsigned shift),
             sim_join(low, high) << (shift & 31) >> 32)
SIM_FUNCTION(unsigned, __funnelshift_lc, (unsigned low, unsigned high, unsigned shift),
             sim_join(low, high) << (shift < 32 ? shift : 32) >> 32)
SIM_FUNCTION(unsigned, __funnelshift_r, (unsigned low, unsigned high, unsigned shift),
             sim_join(low, high) >> (shift & 31))
SIM_FUNCTION(unsigned, __funnelshift_rc, (unsigned low, unsigned high, unsigned shift),
             sim_join(low, high) >> (shift < 32 ? shift : 32))
SIM_FUNCTION(float, __uint_as_float, (unsigned x), __builtin_bit_cast(float, x))
SIM_FUNCTION(float, __int_as_float, (int x), __builtin_bit_cast(float, x))
SIM_FUNCTION(unsigned, __float_as_uint, (float x), __builtin_bit_cast(unsigned, x))
SIM_FUNCTION(int, __float_as_int, (float x), __builtin_bit_cast(int, x))
SIM_FUNCTION(double, __longlong_as_double, (long long x), __builtin_bit_cast(double, x))
SIM_FUNCTION(long long, __double_as_longlong, (double x), __builtin_bit_cast(long long, x))

/* A conversion on a GPU saturates. Its result for a NaN depends on the types, and is 0 here. */
template <typename T> T sim_saturate(double x)
{
    constexpr T most = T(-1) > 0 ? T(-1) : T(~0ULL >> (65 - 8 * sizeof(T))), least = ~most;
    return x != x ? 0 : x >= (double)most ? most : x <= (double)least ? least : (T)x;
}

#define SIM_TO_INTEGER(name, From, To)                                                             \
    SIM_FUNCTION(To, name##_rz, (From x), sim_saturate<To>(x))                                     \
    SIM_FUNCTION(To, name##_rn, (From x), sim_saturate<To>(__builtin_rint(x)))                     \
    SIM_FUNCTION(To, name##_rd, (From x), sim_saturate<To>(__builtin_floor(x)))                    \
    SIM_FUNCTION(To, name##_ru, (From x), sim_saturate<To>(__builtin_ceil(x)))

SIM_TO_INTEGER(__float2int, float, int)
SIM_TO_INTEGER(__float2uint, float, unsigned)
SIM_TO_INTEGER(__float2ll, float, long long)
SIM_TO_INTEGER(__float2ull, float, unsigned long long)
SIM_TO_INTEGER(__double2int, double, int)
SIM_TO_INTEGER(__double2uint, double, unsigned)
SIM_TO_INTEGER(__double2ll, double, long long)
SIM_TO_INTEGER(__double2ull, double, unsigned long long)

static inline unsigned __brev(unsigned x)
{
    x = __builtin_bswap32(x);
    x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    return (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
}

SIM_FUNCTION(unsigned long long, __brevll, (unsigned long long x),
             sim_join(__brev(x >> 32), __brev(x)))

static inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
    unsigned result = 0;
    for (unsigned i = 0; i < 4; i++)
        result |= (sim_join(low, high) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

/* As with fmin and fmax, a NaN loses. */
template <typename A, typename B> constexpr auto min(A a, B b) -> decltype(a + b)
{
    decltype(a + b) x = a, y = b;
    return y < x || x != x ? y : x;
}

template <typename A, typename B> constexpr auto max(A a, B b) -> decltype(a + b)
{
    decltype(a + b) x = a, y = b;
    return y > x || x != x ? y : x;
}

#endif
