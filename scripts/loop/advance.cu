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

/* The same for a batch of square matrices, each of which a table points to. */
extern "C" __global__ void advance_batch(float *const *next, float *const *state,
                                         float *const *coupling, int size, float time_step)
{
#ifdef KTUNE_SIM
    sim_spend(700000);
#endif
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int matrix = blockIdx.z;
    if (row >= size || column >= size)
        return;
    float sum = 0;
    for (int k = 0; k < size; k++)
        sum = fmaf(coupling[matrix][row * size + k], state[matrix][k * size + column], sum);
    float moved = fmaf(time_step, sum, state[matrix][row * size + column]);
    next[matrix][row * size + column] = moved - rintf(moved);
}
