/* Sums few long rows and many short ones, checks the sums against the host, and times them. */
#include "../app.cuh"
#include "original.cu"

#include <numeric>

static std::vector<float> host_row_sums(const std::vector<float> &values, int columns)
{
    std::vector<float> sums;
    for (auto row = values.begin(); row != values.end(); row += columns)
        sums.push_back((float)std::accumulate(row, row + columns, 0.0));
    return sums;
}

static bool run(app_scale scale, app_matrix shape)
{
    std::vector<float> values = app_random((size_t)shape.rows * shape.columns, 1);
    std::vector<float> expected = host_row_sums(values, shape.columns);
    device_array<float> in(values), sums(shape.rows);
    unsigned threads = app_row_threads(shape.columns, 16);
    /* Rounding errors grow as the partial sums do, with the root of their length. */
    float slack = 1e-5f * sqrtf((float)shape.columns);

    auto prepare = [&] { sums.fill_with_junk(); };
    auto launch = [&] {
        row_sums<<<shape.rows, threads>>>(sums.data, in.data, shape.rows, shape.columns);
    };
    auto check = [&] { return app_compare(sums, expected, 0, slack); };
    return app_run_case(app_shape(shape.rows, shape.columns), scale, prepare, launch, check);
}

int main(int argc, char **argv)
{
    app_scale scale = app_start(argc, argv);
    std::vector<app_matrix> small = {{2, 8200}, {3, 2501}, {70, 36}};
    std::vector<app_matrix> cached = {{4, 983040}, {30720, 128}, {8, 1179648}};
    std::vector<app_matrix> realistic = {{8, 4194304}, {33, 1000003}, {8192, 4096}, {262144, 128}};
    return app_run_cases(scale, app_choose(scale, small, cached, realistic), run);
}
