/* A kernel whose PTX shows which target it was compiled for. */
#ifdef __CUDA_ARCH__
extern "C" __global__ void scale(int *values)
{
    values[threadIdx.x] = __CUDA_ARCH__ * 1000;
}
#endif
