/* Softmax that reads each row once, with ROWS rows to a block and LANES threads to a row. */
#include "../held_row.cuh"

template <int LANES, int ROWS, int ITEMS, int WIDTH>
__global__ void __launch_bounds__((LANES * ROWS))
    softmax_persistent(float *__restrict__ out, const float *__restrict__ in, int rows, int columns)
{
    held_row<LANES, ITEMS, WIDTH> row(rows, columns);
    /* Minus infinity changes neither the maximum nor, once exponentiated, the sum. */
    row.load(in, reduce_max::identity());
    float largest = row.template reduce<reduce_max>();
    row.transform([=](float value) { return expf(value - largest); });
    float scale = 1 / row.template reduce<reduce_sum>();
    row.transform([=](float value) { return value * scale; });
    row.store(out);
}
