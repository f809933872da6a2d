/* Each value takes a share of one that lies in another block, so a launch needs all of the previous
 * one's results. Dropping the integer part makes a wrong bit grow instead of fading. */
extern "C" __global__ void relax(float *__restrict__ next, const float *__restrict__ state,
                                 int size)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= size)
        return;
    float moved = fmaf(1.25f, state[size - 1 - i], state[i] + state[i / 2]);
    next[i] = moved - rintf(moved);
}
