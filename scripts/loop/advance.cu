/* One step of a system in which each value depends on all others. The sum is kept in global memory,
 * as plain code does it. Every product is an explicit fmaf, so no compiler can round otherwise.
 * Dropping the integer part bounds the state, and makes a wrong bit grow instead of fading. */
extern "C" __global__ void advance(float *next, const float *state, const float *coupling, int size,
                                   float time_step)
{
#ifdef KTUNE_SIM
    sim_spend(700000);
#endif
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= size)
        return;
    next[row] = 0;
    for (int column = 0; column < size; column++)
        next[row] = fmaf(coupling[row * size + column], state[column], next[row]);
    float moved = fmaf(time_step, next[row], state[row]);
    next[row] = moved - rintf(moved);
}
