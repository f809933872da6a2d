/* What the tuner and its own kernels share, in C and CUDA alike. Addresses are the GPU's. */
#ifndef KTUNE_TUNER_WORKER_GPU_OPS_TYPES_H
#define KTUNE_TUNER_WORKER_GPU_OPS_TYPES_H

#include <math.h>
#include <stdint.h>

#ifdef __CUDACC__
#define ANYWHERE static inline __device__
#else
#define ANYWHERE static inline
#endif

/* Every byte of a poisoned buffer. It makes a NaN of each floating-point format. */
#define POISON 0xFF

/* A floating-point format, or with one byte and no fraction just bytes. */
struct element {
    uint32_t bytes;
    uint32_t fraction_bits;
};

ANYWHERE uint64_t element_poison(struct element format)
{
    return UINT64_MAX >> (64 - 8 * format.bytes);
}

ANYWHERE uint64_t element_top_exponent(struct element format)
{
    return element_poison(format) >> (format.fraction_bits + 1);
}

ANYWHERE double element_value(struct element format, uint64_t bits)
{
    if (!format.fraction_bits)
        return (double)bits;
    uint64_t unit = UINT64_C(1) << format.fraction_bits;
    uint64_t top = element_top_exponent(format);
    uint64_t exponent = bits >> format.fraction_bits & top;
    uint64_t fraction = bits & (unit - 1);
    int scale = (int)(exponent ? exponent : 1) - (int)(top / 2) - (int)format.fraction_bits;
    double magnitude = exponent == top
                           ? (fraction ? NAN : INFINITY)
                           : ldexp((double)(exponent ? unit + fraction : fraction), scale);
    return bits >> (8 * format.bytes - 1) ? -magnitude : magnitude;
}

/* The offsets of the first and the last byte that a check objects to. All ones: none. */
struct difference {
    unsigned long long first;
    unsigned long long last_inverted;
};

struct comparison {
    uint64_t actual;
    uint64_t expected; /* 0: zeros. */
    uint64_t excused;  /* Unless it is 0, elements that equal those here do not count. */
    uint64_t size;
    struct element element;
    uint32_t tolerant;
    uint32_t only_telling; /* Elements that should be NaN or within atol of zero do not count. */
    double rtol;
    double atol;
};

/* How far the numbers of a comparison are apart. Those that match count as equal. */
struct errors {
    double largest; /* These two are over the elements that are finite on both sides. */
    double squares;
    double magnitude;              /* The largest finite value that is expected. */
    unsigned long long not_finite; /* How many actual values are NaN or infinite. */
    unsigned long long unexpected; /* How many of those are not of the expected one's kind. */
    unsigned long long missing;    /* How many are finite where the expected one is not. */
};

/* Turns a buffer that holds the launch's results into "before", with other values for its zeros, of
 * the size of those results. */
struct perturbation {
    uint64_t buffer;
    uint64_t before;
    uint64_t size;
    struct element element;
    uint64_t magnitude;    /* Unless it is 0, the bits of the largest result. */
    uint32_t only_changed; /* Zeros that the launch left zero stay. */
};

#endif
