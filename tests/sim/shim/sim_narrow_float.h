/* What half and bfloat16 share: arithmetic through float, rounded once at the end. */
#ifndef KTUNE_SIM_SHIM_NARROW_FLOAT_H
#define KTUNE_SIM_SHIM_NARROW_FLOAT_H

#define SIM_NARROW_OPERATOR(T, sign, name)                                                         \
    SIM_INLINE T operator sign(T a, T b)                                                           \
    {                                                                                              \
        return float(a) sign float(b);                                                             \
    }                                                                                              \
    SIM_INLINE T &operator sign##=(T &a, T b)                                                      \
    {                                                                                              \
        return a = a sign b;                                                                       \
    }                                                                                              \
    SIM_INLINE T name(T a, T b)                                                                    \
    {                                                                                              \
        return a sign b;                                                                           \
    }

/* Structs rather than one template, because their names are part of kernels' symbols. */
#define SIM_NARROW_FLOAT(T, name, narrow, widen)                                                   \
    struct T {                                                                                     \
        unsigned short bits;                                                                       \
        T() = default;                                                                             \
        T(float value) : bits(narrow(value))                                                       \
        {                                                                                          \
        }                                                                                          \
        operator float() const                                                                     \
        {                                                                                          \
            return widen(bits);                                                                    \
        }                                                                                          \
    };                                                                                             \
    struct alignas(4) T##2                                                                         \
    {                                                                                              \
        T x, y;                                                                                    \
    };                                                                                             \
    SIM_NARROW_OPERATOR(T, +, __hadd)                                                              \
    SIM_NARROW_OPERATOR(T, -, __hsub)                                                              \
    SIM_NARROW_OPERATOR(T, *, __hmul)                                                              \
    SIM_NARROW_OPERATOR(T, /, __hdiv)                                                              \
    SIM_FUNCTION(T, __hfma, (T a, T b, T c), fmaf(a, b, c))                                        \
    SIM_FUNCTION(T, __hmax, (T a, T b), fmaxf(a, b))                                               \
    SIM_FUNCTION(T, __hmin, (T a, T b), fminf(a, b))                                               \
    SIM_FUNCTION(T, __float2##name, (float x), x)                                                  \
    SIM_FUNCTION(T, __float2##name##_rn, (float x), x)                                             \
    SIM_FUNCTION(float, __##name##2float, (T x), x)                                                \
    SIM_FUNCTION(T, __ushort_as_##name, (unsigned short x), __builtin_bit_cast(T, x))              \
    SIM_FUNCTION(unsigned short, __##name##_as_ushort, (T x), x.bits)                              \
    SIM_FUNCTION(T##2, __floats2##name##2_rn, (float x, float y), (T##2 {x, y}))                   \
    SIM_FUNCTION(T##2, __float22##name##2_rn, (float2 x), (T##2 {x.x, x.y}))                       \
    SIM_FUNCTION(float2, __##name##22float2, (T##2 x), make_float2(x.x, x.y))                      \
    SIM_FUNCTION(T##2, __hadd2, (T##2 a, T##2 b), (T##2 {a.x + b.x, a.y + b.y}))                   \
    SIM_FUNCTION(T##2, __hmul2, (T##2 a, T##2 b), (T##2 {a.x * b.x, a.y * b.y}))

#endif
