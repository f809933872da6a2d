/* Kernels as applications write them, for which nobody has written a variant. */
#define KERNEL extern "C" __global__ void

__constant__ unsigned gain = 3;
__device__ unsigned launches;

/* Any block shape gives the same results for as long as all weights are equal. */
KERNEL weigh(unsigned *y, const unsigned *x, const unsigned *weights, int n, unsigned step)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += x[i] * weights[threadIdx.x] + step;
}

/* With `x` at the address of `y`, each round reads what the last one wrote. */
KERNEL accumulate(unsigned *y, const unsigned *x, const unsigned *, int n, unsigned step)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (unsigned round = 0; i < n && round < 3; round++)
        y[i] += x[i] * (round + step) >> 3;
}

/* Dividing by a constant is several times faster. */
KERNEL divide(unsigned *y, const unsigned *x, const unsigned *, int n, unsigned step)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    unsigned long long value = x[i];
    for (int round = 0; round < 64; round++)
        value = value * 2654435761ULL / step + value / (unsigned)n;
    y[i] += (unsigned)value;
}

KERNEL count_launch(unsigned *, const unsigned *, const unsigned *, int, unsigned)
{
    if (blockIdx.x == 0 && threadIdx.x == 0)
        launches++;
}

KERNEL amplify(unsigned *y, const unsigned *x, const unsigned *, int n, unsigned)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += x[i] * gain + launches;
}

KERNEL add_step(unsigned *y, const unsigned *, const unsigned *, int n, unsigned step)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += step;
}

/* It has a data race, which shows only where threads are merged. */
KERNEL add_previous(unsigned *y, const unsigned *, const unsigned *, int n, unsigned step)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n)
        y[i] += y[i - 1] + step;
}

/* One block of it lets the next kernel start at once, and changes that one's inputs much later. */
KERNEL change_late(unsigned *y, unsigned *x, unsigned *weights, int, unsigned step)
{
#if __CUDA_ARCH__ >= 900 && !defined(KTUNE_SIM)
    asm volatile("griddepcontrol.launch_dependents;");
    for (long long start = clock64(); clock64() - start < 200000;)
        continue;
#endif
    x[threadIdx.x] += y[threadIdx.x];
    weights[threadIdx.x] += step;
    if (threadIdx.x == 0)
        launches++;
}

/* Its loads are non-coherent, and no branch keeps the assembler from moving them to the start. */
KERNEL gather(unsigned *__restrict__ y, const unsigned *__restrict__ x,
              const unsigned *__restrict__ weights, int, unsigned)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += x[0] * __ldg(weights) + x[i] * gain + launches;
}

/* Its fourth launch in a row faults. A nearer address could be memory of the simulating process. */
KERNEL stray(unsigned *y, const unsigned *, unsigned *weights, int, unsigned step)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (weights[i]++ >= 4)
        y += 1ULL << 46;
    y[i] += step;
}

/* Only the first launch contends for the maximum. */
KERNEL raise_maximum(unsigned *y, const unsigned *, const unsigned *, int, unsigned)
{
    unsigned own = blockIdx.x * blockDim.x + threadIdx.x + 2;
    unsigned seen = *y, expected;
    do {
        if (seen >= own)
            return;
        expected = seen;
        seen = atomicCAS(y, expected, own);
    } while (seen != expected);
}
