/* An application that is also its own variant. It changes `gain` after the tuning, and prints what
 * a launch and a graph then compute. LINKAGE chooses how `gain` is declared. */
#include "common.cuh"

#if LINKAGE == 1
namespace
{
__constant__ int gain = 3;
}
#elif LINKAGE == 2
namespace settings
{
static __device__ int gain = 3;
}
using settings::gain;
#else
__constant__ int gain = 3;
#endif

KERNEL scale(int *x)
{
#ifdef VARIANT
    spend(FAST_US);
#else
    spend(SLOW_US);
#endif
    x[threadIdx.x] = 100 * (x[threadIdx.x] / 100 + 1) + gain;
}

#ifndef VARIANT
#include <cstdio>

static void print(const int *x)
{
    int first;
    cudaDeviceSynchronize();
    cudaMemcpy(&first, x, sizeof first, cudaMemcpyDeviceToHost);
    printf("%d ", first);
}

int main()
{
    int *x;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaMalloc(&x, 32 * sizeof *x);
    cudaMemset(x, 0, 32 * sizeof *x);
    cudaStreamCreate(&stream);
    scale<<<1, 32, 0, stream>>>(x);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    scale<<<1, 32, 0, stream>>>(x);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&instance, graph);
    print(x);

    int five = 5;
    cudaMemcpyToSymbol(gain, &five, sizeof five);
    scale<<<1, 32, 0, stream>>>(x);
    print(x);
    cudaGraphLaunch(instance, stream);
    print(x);
    return cudaGetLastError();
}
#endif
