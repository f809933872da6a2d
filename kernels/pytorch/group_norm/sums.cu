/* Group norm's sums: a group's statistics, and a plane's sums for the backward pass. */
#include "../channels/gradient_sums.cuh"
#include "../channels/moments.cuh"

/* The floats are a second copy of the statistics, and may be null. */
template <typename shared_row, typename T = typename shared_row::element>
__global__ void __launch_bounds__(shared_row::threads::BLOCK, shared_row::RESIDENT_BLOCKS)
    group_norm_statistics(const T *in, int rows, int columns, T eps, T *means, T *rstds,
                          float *float_means, float *float_rstds)
{
    measure_moments<shared_row>(shared_row::row_of(in, rows, columns),
                                [&](float mean, double variance) {
                                    unsigned row = shared_row::index();
                                    float rstd = rsqrt(variance + (float)eps);
                                    means[row] = T(mean);
                                    rstds[row] = T(rstd);
                                    if (float_means) {
                                        float_means[row] = mean;
                                        float_rstds[row] = rstd;
                                    }
                                });
}

template <typename shared_row, typename T = typename shared_row::element>
__global__ void __launch_bounds__(shared_row::threads::BLOCK, shared_row::RESIDENT_BLOCKS)
    group_norm_gradient_sums(const T *x, const T *dy, int rows, int columns, float *weighted_sums,
                             float *plain_sums)
{
    planes<const T> x_row = shared_row::row_of(x, rows, columns);
    planes<const T> dy_row = shared_row::row_of(dy, rows, columns);
    shared_row own(x_row);
    two_sums sums = two_sums::none();
    for (int step = 0; step < own.steps(); step++) {
        auto places = own.locate(step);
        gradient_share<shared_row> share = {own.load(x_row, places), own.load(dy_row, places)};
        share.add_to(sums, places, 0);
    }
    sums = shared_row::threads::combine(sums);
    if (own.is_first()) {
        plain_sums[own.index()] = sums.first;
        weighted_sums[own.index()] = sums.second;
    }
}
