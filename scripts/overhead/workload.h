/* The launches that are timed. Any failure ends the program. */
#ifndef KTUNE_OVERHEAD_WORKLOAD_H
#define KTUNE_OVERHEAD_WORKLOAD_H

#include <cudaTypedefs.h>
#include <stdbool.h>

#define WORKLOAD_MAX_SIZES 65536

struct plan {
    const char *image;
    const char *kind; /* "plain", "ruled" or "softmax". */
    int modules;      /* Copies of the image. Every kernel in them is launched once. */
    bool in_turn;     /* All kernels of the kind are timed, not just one. */
    bool as_kernels;  /* Handles are CUkernels, as the CUDA runtime passes them. */
    bool own_stream;  /* Otherwise they go to the legacy stream. */
    int buffers;      /* How many pairs of pointers take turns. */
    int sizes;        /* Likewise, up to WORKLOAD_MAX_SIZES. They all have one key. */
};

struct operands {
    CUdeviceptr out;
    CUdeviceptr in;
    int n;
    unsigned grid;
};

struct workload {
    CUcontext context;
    CUstream stream;
    CUfunction *functions;
    size_t count;
    struct operands *operands; /* Only the first are fit for a real launch. */
    size_t operand_count;
};

void workload_check(CUresult result, const char *call);
#define CHECK(call) workload_check(call, #call)

/* On return ktune has decided on each function, and redirects those that have a rule. */
void workload_start(struct workload *workload, const struct plan *plan);

/* Launches the functions in turn, and with the operands in turn, going on after `done` launches. */
void workload_run(const struct workload *workload, PFN_cuLaunchKernel_v4000 launch, size_t done,
                  int launches);

#endif
