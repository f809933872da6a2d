/* A kernel with all that holds for every launch of it. */
#ifndef KTUNE_PTX_ANALYSIS_KERNEL_H
#define KTUNE_PTX_ANALYSIS_KERNEL_H

#include "preload/ptx/analysis/fields.h"
#include "preload/ptx/analysis/flow.h"
#include "preload/ptx/analysis/indices.h"
#include "preload/ptx/analysis/origins.h"
#include "preload/ptx/analysis/unsynchronised.h"
#include "preload/ptx/analysis/waiting.h"
#include "preload/ptx/ptx.h"

struct ptx_kernel {
    struct arena arena;
    struct ptx_code code;
    struct ptx_definitions definitions;
    struct ptx_flow flow;
    struct ptx_fields fields;
    struct ptx_indices indices;
    struct ptx_waiting waiting;
    struct ptx_origins origins; /* Each field that is used as a pointer is a group of its own. */
    unsigned effects;           /* Of all instructions. */
    bool uses_shared;
    uint64_t unsynchronised;  /* A set of shared arrays. */
    uint8_t *hidden_operands; /* For each instruction, a bit for each of its first operands. */
    struct ptx_facts facts;
};

/* Whether a plain access must stay as and where it is, since it may race with another thread's. */
static inline bool ptx_kernel_needs_volatile(const struct ptx_kernel *kernel,
                                             const struct ptx_instruction *access)
{
    return ptx_is_plain_access(access) &&
           (kernel->waiting.is_polling[access - kernel->code.instructions] ||
            ptx_shared_arrays_of(&kernel->origins, access) & kernel->unsynchronised);
}

#endif
