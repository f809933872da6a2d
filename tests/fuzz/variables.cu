// The image target's seeds are built from this.
__device__ int total;
__device__ float table[2] = {1, 2};
__constant__ int step;

extern "C" __global__ void add()
{
    total += step * table[threadIdx.x];
}
