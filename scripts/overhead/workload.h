/* The launches that are timed. Any failure ends the program. */
#ifndef KTUNE_OVERHEAD_WORKLOAD_H
#define KTUNE_OVERHEAD_WORKLOAD_H

#include <cudaTypedefs.h>
#include <stdbool.h>

struct plan {
    const char *image;
    const char *kind; /* "plain", "ruled" or "softmax". */
    int modules;      /* Copies of the image. Every kernel in them is launched once. */
    bool in_turn;     /* All kernels of the kind are timed, not just one. */
    bool as_kernels;  /* Handles are CUkernels, as the CUDA runtime passes them. */
};

struct workload {
    CUcontext context;
    CUfunction *functions;
    size_t count;
    unsigned grid;
    int n;
    CUdeviceptr out;
    CUdeviceptr in;
};

void workload_check(CUresult result, const char *call);
#define CHECK(call) workload_check(call, #call)

/* On return ktune has decided on each function, and redirects those that have a rule. */
void workload_start(struct workload *workload, const struct plan *plan);

/* Launches the functions in turn. */
void workload_run(const struct workload *workload, PFN_cuLaunchKernel_v4000 launch, int launches);

#endif
