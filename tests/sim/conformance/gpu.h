/* The driver, a context with the program's kernels, and the steps that many checks take. */
#ifndef KTUNE_CONFORMANCE_GPU_H
#define KTUNE_CONFORMANCE_GPU_H

#include "tests/sim/conformance/check.h"

#define GPU_PAGE ((size_t)2 << 20)
#define GPU_SUM_SYMBOL "_ZN11conformance3sumIfLi128EEEvcNS_4SpanEPT_"

/* The function that cuda.h means by a name. Linking would keep the program from starting on a
 * machine without a driver. */
#define CU(name) ((__typeof__(&(name)))gpu_function(CU_SYMBOL(name)))
#define CU_SYMBOL(name) #name

extern struct gpu {
    void *driver;
    CUcontext context;
    CUmodule module;
    /* Not tied to the legacy stream. */
    CUstream stream;
} gpu;

/* kernels.cu, as a fatbin. */
extern const char gpu_image[], gpu_image_end[];
extern const CUmemAllocationProp gpu_shareable;

/* False, having said why, if there is no driver or no device. */
bool gpu_open_driver(void);
void *gpu_function(const char *symbol);
void gpu_start(void);

CUstream gpu_stream(void);
CUevent gpu_event(void);
CUfunction gpu_kernel(const char *symbol);
CUlibrary gpu_library(const void *image);
CUkernel gpu_library_kernel(CUlibrary library, const char *symbol);

/* These work through gpu.stream, and wait for it. */
CUdeviceptr gpu_zeros(size_t size);
void gpu_write(CUdeviceptr address, const void *bytes, size_t size);
void gpu_read(void *bytes, CUdeviceptr address, size_t size);
int gpu_read_int(CUdeviceptr address);
CUresult gpu_run(CUfunction function, unsigned threads, void **arguments);

/* Queues one block. */
CUresult gpu_launch(CUfunction function, unsigned threads, CUstream stream, void **arguments);
/* Queues a build of conformance_increment, for the one int at the address. */
CUresult gpu_increment(CUfunction function, CUdeviceptr address, CUstream stream);

CUdeviceptr gpu_reserve(size_t size, CUdeviceptr hint);
CUmemGenericAllocationHandle gpu_create(size_t size);
void gpu_map(CUdeviceptr address, size_t size, CUmemGenericAllocationHandle handle,
             CUmemAccess_flags access);
/* New memory at reserved addresses, for reading and writing. */
CUmemGenericAllocationHandle gpu_map_new(CUdeviceptr address, size_t size);

/* A kernel that runs until the host lets it go. */
struct blocker {
    CUstream stream;
    volatile int *started, *released;
};

/* Both return once it is running. The second makes a stream, which gpu_unblock destroys. */
struct blocker gpu_block_stream(CUstream stream);
struct blocker gpu_block(void);
void gpu_unblock(struct blocker blocker);

#endif
