/* The basics of CUDA's bfloat16 type, for kernels built for the simulation. */
#ifndef KTUNE_SIM_SHIM_CUDA_BF16_H
#define KTUNE_SIM_SHIM_CUDA_BF16_H

#include "cuda_fp16.h"

/* To nearest, ties to even. */
SIM_INLINE unsigned short sim_to_bfloat16(float value)
{
    unsigned bits = __float_as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

SIM_FUNCTION(float, sim_from_bfloat16, (unsigned bits), __uint_as_float(bits << 16))
SIM_NARROW_FLOAT(__nv_bfloat16, bfloat16, sim_to_bfloat16, sim_from_bfloat16)

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#endif
