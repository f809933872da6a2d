/* Takes the softmax of rows of several lengths, checks it against the host, and times it. */
#include "../app.cuh"
#include "original.cu"

/* Every third row ends in a mask, as in causal attention. Row 1 would overflow without its maximum
 * taken off, and row 2 is masked entirely, which gives NaN. */
static std::vector<float> make_logits(app_matrix shape)
{
    std::vector<float> logits = app_random((size_t)shape.rows * shape.columns, 1, 8);
    for (int row = 0; row < shape.rows; row++) {
        float *begin = &logits[(size_t)row * shape.columns];
        float *end = begin + shape.columns;
        if (row % 3 == 0)
            std::fill(begin + 1 + hash_pair(row, 2) % shape.columns, end, -INFINITY);
        else if (row == 1)
            std::for_each(begin, end, [](float &logit) { logit += 200; });
        else if (row == 2)
            std::fill(begin, end, -INFINITY);
    }
    return logits;
}

static std::vector<float> host_softmax(std::vector<float> values, int columns)
{
    for (auto begin = values.begin(); begin != values.end(); begin += columns) {
        auto end = begin + columns;
        float largest = *std::max_element(begin, end);
        double sum = 0;
        std::for_each(begin, end, [&](float &value) { sum += value = expf(value - largest); });
        std::for_each(begin, end, [&](float &value) { value = (float)(value / sum); });
    }
    return values;
}

static bool run(app_scale scale, app_matrix shape)
{
    std::vector<float> logits = make_logits(shape);
    std::vector<float> expected = host_softmax(logits, shape.columns);
    device_array<float> in(logits), out(logits.size());
    unsigned threads = app_row_threads(shape.columns, 8);

    return app_run_case(
        app_shape(shape.rows, shape.columns), scale, [&] { out.fill_with_junk(); },
        [&] { softmax<<<shape.rows, threads>>>(out.data, in.data, shape.rows, shape.columns); },
        [&] { return app_compare(out, expected, 1e-5f, 0); });
}

int main(int argc, char **argv)
{
    app_scale scale = app_start(argc, argv);
    std::vector<app_matrix> small = {{37, 7}, {19, 100}, {5, 1001}, {4, 4096}};
    std::vector<app_matrix> cached = {{61440, 32}, {60, 32768}, {1152, 4096}};
    std::vector<app_matrix> realistic = {
        {524288, 32}, {131072, 128}, {16384, 1001}, {4096, 4096}, {1024, 32768}};
    return app_run_cases(scale, app_choose(scale, small, cached, realistic), run);
}
