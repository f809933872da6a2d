/* x += y as Triton compiles it: BLOCK elements to a block, in loads of up to 16 bytes. */

template <int WIDTH> struct alignas(4 * WIDTH) floats {
    float values[WIDTH];
};

/* n is a multiple of 4, and the arrays are aligned to 16 bytes. */
template <int BLOCK, int WARPS>
__global__ void __launch_bounds__(32 * WARPS) add_tile(float *x, const float *y, int n)
{
    constexpr int THREADS = 32 * WARPS;
    constexpr int WIDTH = BLOCK / THREADS < 4 ? BLOCK / THREADS : 4;
    constexpr int LOADS = BLOCK / THREADS / WIDTH;
    int first = blockIdx.x * BLOCK + threadIdx.x * WIDTH;
    floats<WIDTH> sums[LOADS], terms[LOADS];
#pragma unroll
    for (int load = 0; load < LOADS; load++) {
        int index = first + load * THREADS * WIDTH;
        if (index < n) {
            sums[load] = *(const floats<WIDTH> *)(x + index);
            terms[load] = *(const floats<WIDTH> *)(y + index);
        }
    }
#pragma unroll
    for (int load = 0; load < LOADS; load++) {
        int index = first + load * THREADS * WIDTH;
        if (index < n) {
            for (int lane = 0; lane < WIDTH; lane++)
                sums[load].values[lane] += terms[load].values[lane];
            *(floats<WIDTH> *)(x + index) = sums[load];
        }
    }
}
