/* How a kernel uses threadIdx, blockIdx, blockDim and gridDim. */
#ifndef KTUNE_PTX_ANALYSIS_INDICES_H
#define KTUNE_PTX_ANALYSIS_INDICES_H

#include "preload/ptx/analysis/definitions.h"

struct ptx_indices {
    /* For each instruction: 1 plus the dimension if its 32-bit result is exactly
     * blockIdx * blockDim + threadIdx, or else 0. */
    uint8_t *global_dimensions;
    /* It uses them in some other way than in that sum and in gridDim * blockDim. */
    bool sees_blocks;
    bool is_read[PTX_NCTAID + 1][3];
};

int ptx_indices_find(const struct ptx_definitions *definitions, struct arena *arena,
                     struct ptx_indices *indices);

#endif
