/* Multiplies matrices, checks a sample of the outputs against the host, and times it. */
#include "../app.cuh"
#include "original.cu"

struct product {
    int rows;
    int columns;
    int depth;
};

constexpr size_t SAMPLES = 4096;

/* The kernel's own order and rounding, so the two agree exactly. */
static float host_output(product shape, const std::vector<float> &a, const std::vector<float> &b,
                         size_t index)
{
    size_t row = index / shape.columns;
    size_t column = index % shape.columns;
    float sum = 0;
    for (size_t k = 0; k < (size_t)shape.depth; k++)
        sum = fmaf(a[row * shape.depth + k], b[k * shape.columns + column], sum);
    return sum;
}

static unsigned long long count_wrong(product shape, const std::vector<float> &a,
                                      const std::vector<float> &b, const std::vector<float> &c)
{
    /* An odd stride does not keep to a few columns. */
    size_t stride = (c.size() / SAMPLES) | 1;
    unsigned long long wrong = 0;
    for (size_t from_end = 1; from_end <= c.size(); from_end += stride)
        wrong += c[c.size() - from_end] != host_output(shape, a, b, c.size() - from_end);
    return wrong;
}

static bool run(app_scale scale, product shape)
{
    std::vector<float> host_a = app_random((size_t)shape.rows * shape.depth, 1);
    std::vector<float> host_b = app_random((size_t)shape.depth * shape.columns, 2);
    device_array<float> a(host_a), b(host_b), c((size_t)shape.rows * shape.columns);
    std::vector<float> first;

    auto launch = [&] {
        dim3 block(32, 32);
        dim3 grid(app_blocks(shape.rows, block.x), app_blocks(shape.columns, block.y));
        matmul<<<grid, block>>>(c.data, a.data, b.data, shape.rows, shape.columns, shape.depth);
    };
    /* Outside the sample, an output must at least be the same in every launch. */
    auto check = [&] {
        if (first.empty())
            first = c.download();
        app_verdict verdict = app_compare(c, first, 0, 0);
        verdict.wrong += count_wrong(shape, host_a, host_b, first);
        return verdict;
    };
    auto prepare = [&] { c.fill_with_junk(); };
    std::string name = app_shape(shape.rows, shape.columns) + "x" + std::to_string(shape.depth);
    return app_run_case(name, scale, prepare, launch, check);
}

int main(int argc, char **argv)
{
    app_scale scale = app_start(argc, argv);
    std::vector<product> small = {{64, 128, 32}, {45, 37, 19}};
    std::vector<product> cached = {{1024, 1024, 1024}, {1792, 1792, 1792}};
    std::vector<product> realistic = {{2048, 2048, 2048}};
    return app_run_cases(scale, app_choose(scale, small, cached, realistic), run);
}
