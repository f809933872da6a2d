/* The basics of CUDA's half type, for kernels built for the simulation. */
#ifndef KTUNE_SIM_SHIM_CUDA_FP16_H
#define KTUNE_SIM_SHIM_CUDA_FP16_H

#include "sim_narrow_float.h"

SIM_FUNCTION(unsigned short, sim_to_half, (float x),
             __builtin_bit_cast(unsigned short, (_Float16)x))
SIM_FUNCTION(float, sim_from_half, (unsigned short x), __builtin_bit_cast(_Float16, x))
SIM_NARROW_FLOAT(__half, half, sim_to_half, sim_from_half)

using half = __half;
using half2 = __half2;

#endif
