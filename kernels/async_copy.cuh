/* Copies from global to shared memory that go on while the thread does other work. */
#ifndef KTUNE_KERNELS_ASYNC_COPY_CUH
#define KTUNE_KERNELS_ASYNC_COPY_CUH

/* Of one pack of 16 bytes. */
__device__ __forceinline__ void async_copy_start(void *to_shared, const void *from)
{
    unsigned to = __cvta_generic_to_shared(to_shared);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
}

/* For this thread's own copies. */
__device__ __forceinline__ void async_copy_wait()
{
    asm volatile("cp.async.wait_all;" ::: "memory");
}

#endif
