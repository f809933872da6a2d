/* The function that caller.cu needs. */
extern "C" __device__ int FUNCTION(int value)
{
    return value * 3;
}
