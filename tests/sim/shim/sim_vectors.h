/* CUDA's vector types, with their alignments. */
#ifndef KTUNE_SIM_SHIM_VECTORS_H
#define KTUNE_SIM_SHIM_VECTORS_H

#define SIM_VECTORS(name, T)                                                                       \
    struct name##1                                                                                 \
    {                                                                                              \
        T x;                                                                                       \
    };                                                                                             \
    struct alignas(2 * sizeof(T)) name##2                                                          \
    {                                                                                              \
        T x, y;                                                                                    \
    };                                                                                             \
    struct name##3                                                                                 \
    {                                                                                              \
        T x, y, z;                                                                                 \
    };                                                                                             \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4                                     \
    {                                                                                              \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    SIM_INLINE name##1 make_##name##1(T x)                                                         \
    {                                                                                              \
        return {x};                                                                                \
    }                                                                                              \
    SIM_INLINE name##2 make_##name##2(T x, T y)                                                    \
    {                                                                                              \
        return {x, y};                                                                             \
    }                                                                                              \
    SIM_INLINE name##3 make_##name##3(T x, T y, T z)                                               \
    {                                                                                              \
        return {x, y, z};                                                                          \
    }                                                                                              \
    SIM_INLINE name##4 make_##name##4(T x, T y, T z, T w)                                          \
    {                                                                                              \
        return {x, y, z, w};                                                                       \
    }

SIM_VECTORS(char, signed char)
SIM_VECTORS(uchar, unsigned char)
SIM_VECTORS(short, short)
SIM_VECTORS(ushort, unsigned short)
SIM_VECTORS(int, int)
SIM_VECTORS(uint, unsigned)
SIM_VECTORS(long, long)
SIM_VECTORS(ulong, unsigned long)
SIM_VECTORS(longlong, long long)
SIM_VECTORS(ulonglong, unsigned long long)
SIM_VECTORS(float, float)
SIM_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z)
    {
    }
    constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z)
    {
    }
    constexpr operator uint3() const
    {
        return {x, y, z};
    }
};

#endif
