/* One of two objects that are linked on the device. Each link has its own KERNEL and FUNCTION. */
extern "C" __device__ int FUNCTION(int value);

extern "C" __global__ void KERNEL(int *values)
{
    values[threadIdx.x] = FUNCTION(values[threadIdx.x]);
}
