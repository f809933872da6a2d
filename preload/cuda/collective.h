/* Kernels that communicate with other GPUs, and wait for them. */
#ifndef KTUNE_CUDA_COLLECTIVE_H
#define KTUNE_CUDA_COLLECTIVE_H

#include <fnmatch.h>

#define COLLECTIVE_REASON "it communicates with other GPUs, as NCCL does, and a trial has no peers"

/* Takes the demangled name, and the library that holds the kernel, without its folder. */
static inline bool collective_has_kernel(const char *name, const char *object)
{
    return fnmatch("lib@(nccl|nvshmem)*", object, FNM_EXTMATCH) == 0 ||
           fnmatch("?(void )@(nccl|nvshmem)*", name, FNM_EXTMATCH) == 0;
}

#endif
