/* What functions and kernels have in common: parameters, and attributes that can be set. */
#ifndef KTUNE_SIM_ATTRIBUTES_H
#define KTUNE_SIM_ATTRIBUTES_H

#include "tests/sim/shim/sim_abi.h"

#include <cuda.h>
#include <stdbool.h>

struct sim_attributes {
    int values[CU_FUNC_ATTRIBUTE_MAX];
    bool is_set[CU_FUNC_ATTRIBUTE_MAX];
};

/* The attributes that JIT options give to a kernel that is compiled from PTX. */
void sim_attributes_compile(struct sim_attributes *attributes, const struct sim_kernel *code,
                            unsigned count, const CUjit_option *options, void *const *values);

CUresult sim_attributes_get(const struct sim_attributes *attributes, const struct sim_kernel *code,
                            CUfunction_attribute attribute, int *value);
CUresult sim_attributes_set(struct sim_attributes *attributes, const struct sim_kernel *code,
                            CUfunction_attribute attribute, int value);
CUresult sim_attributes_parameter(const struct sim_kernel *code, size_t index, size_t *offset,
                                  size_t *size);

#endif
