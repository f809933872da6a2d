/* usage: sums OPERATION FIRST COUNT...
 *
 * Makes COUNT random launches of a stand-in for one of ATen's kernels, with the seeds from FIRST
 * on, and compares each result with a plain one. Says which seeds went wrong. */
#include "aten.cu"
#include "kernels/app.cuh"

#include <map>
#include <random>

constexpr long ELEMENTS = 1 << 17; /* The least that the rules take. */
constexpr long MARGIN = 64;

static std::mt19937 generator;

static long below(long end)
{
    return generator() % end;
}

static bool one_in(long times)
{
    return below(times) == 0;
}

/* Small sizes are as likely as large ones, and about half are multiples of eight. */
static long any_size(long most)
{
    long size = (long)std::pow(most, below(1000) / 999.0);
    return one_in(2) ? app_blocks(size, 8) * 8 : one_in(2) ? app_blocks(size, 2) * 2 : size;
}

/* NaN lies on both sides, so that reading past an end shows. */
template <typename T> struct tensor {
    const long start;
    std::vector<T> values;
    device_array<T> memory;
    T *const data = memory.data + start;

    explicit tensor(long count, long shift = one_in(12) ? below(8) : 0)
        : start(MARGIN + shift), values(count + 2 * MARGIN, T(NAN)), memory(values.size())
    {
        std::vector<float> random = app_random(count, generator());
        std::copy(random.begin(), random.end(), values.begin() + start);
        if (one_in(8))
            values[start + below(count)] = one_in(2) ? NAN : -INFINITY;
        memory.upload(values);
    }

    /* What the launch leaves, margins and all. */
    template <typename launcher> std::vector<T> after(launcher launch)
    {
        memory.upload(values);
        launch();
        app_wait();
        return memory.download();
    }
};

/* The launch that tunes runs the original, so a second one is checked. */
template <typename T, typename work, typename launcher>
static bool agrees(tensor<T> &out, const work &all, launcher launch)
{
    std::vector<T> expected = out.after([&] { plainly<<<1, 1>>>(all); });
    out.after(launch);
    std::vector<T> actual = out.after(launch);
    float magnitude = 0, step = sizeof(T) == 2 ? 0x1p-7f : 0x1p-22f;
    for (float value : expected)
        magnitude = std::isfinite(value) ? std::max(magnitude, fabsf(value)) : magnitude;
    return std::equal(expected.begin(), expected.end(), actual.begin(), [&](float a, float b) {
        return std::isfinite(a) ? fabsf(a - b) <= step * fabsf(a) + 4e-6f * magnitude
                                : a == b || (std::isnan(a) && std::isnan(b));
    });
}

template <int OPERANDS>
static void add_dimension(offsets<OPERANDS> &to, unsigned size, unsigned stride)
{
    unsigned shift = 0;
    while (1u << shift < size)
        shift++;
    unsigned multiplier = (((1ull << shift) - size) << 32) / size + 1;
    to.dividers[to.dimensions] = divider{size, multiplier, shift};
    to.strides[to.dimensions++][OPERANDS - 1] = stride;
}

/* Summed and kept dimensions in any order, with gaps, overlaps and broadcasts. Gives the bytes. */
template <typename T, typename work> static long choose_dimensions(work &all)
{
    long stride = sizeof(T), bytes = sizeof(T), left = ELEMENTS + below(ELEMENTS);
    all.summed.dimensions = all.kept.dimensions = 0;
    all.terms = all.outputs = 1;
    for (int more = one_in(2) ? 1 : below(5); more >= 0; more--) {
        long size = more ? any_size(left) : left;
        if (all.summed.dimensions == 0 ? !more || one_in(2) : one_in(4)) {
            add_dimension(all.summed, size, stride);
            all.terms *= size;
        } else {
            add_dimension(all.kept, size, stride);
            all.outputs *= size;
        }
        left = app_blocks(left, size);
        bytes += (size - 1) * stride;
        stride = one_in(4) ? below(bytes / sizeof(T) + 9) * sizeof(T) : bytes;
    }
    return bytes;
}

template <typename T, typename Out, template <typename, typename> class Operation> static bool sum()
{
    Operation<T, Out> all;
    memset(&all, (int)below(256), sizeof all);
    tensor<T> in(choose_dimensions<T>(all) / sizeof(T));
    long out_stride = one_in(16) ? 2 : 1;
    for (int i = 0; i < all.kept.dimensions; out_stride *= all.kept.dividers[i++].size)
        all.kept.strides[i][0] = out_stride * sizeof(Out);
    tensor<Out> out(out_stride);

    all.lanes_split_terms = all.summed.strides[0][0] == sizeof(T);
    all.outputs_in_load = all.lanes_split_terms ? 1 : 1 << below(3);
    int in_block = all.lanes_split_terms ? 1 : 32 * all.outputs_in_load;
    dim3 grid(app_blocks(all.outputs, in_block));
    if (grid.x <= 64 && all.terms >= 64 && !one_in(4))
        grid.y = 2 + below(40);
    tensor<float> staging(grid.x * grid.y * in_block, 0);
    device_array<int> semaphores(grid.x);
    all.in = (const char *)in.data;
    all.out = (char *)out.data;
    all.carried = nullptr;
    all.staging = grid.y > 1 ? staging.data : nullptr;
    all.semaphores = grid.y > 1 ? semaphores.data : nullptr;
    all.factor = 1.0f / all.terms;
    all.continues = one_in(16);
    all.is_final = !one_in(16);
    all.results = 1;
    auto launch = [&] {
        semaphores.upload(std::vector<int>(grid.x));
        reduce_kernel<512, 1><<<all.lanes_split_terms && grid.y == 1 ? 1 : grid, 32>>>(all);
    };
    if (!agrees(out, all, launch))
        return false;
    std::vector<float> staged = staging.memory.download();
    return std::all_of(staged.end() - MARGIN, staged.end(), [](float x) { return std::isnan(x); });
}

template <typename T, bool RMS> struct norm_inputs {
    const long columns, rows = app_blocks(ELEMENTS + below(ELEMENTS), columns);
    tensor<T> gradient{rows * columns}, input{rows * columns};
    tensor<float> mean{rows}, rstd{rows};
    norm_backward<T, RMS> all = {rows,       columns, 0,         gradient.data,
                                 input.data, nullptr, mean.data, rstd.data};
};

template <typename T, bool RMS> static bool norm_input()
{
    norm_inputs<T, RMS> in = {any_size(8192)};
    tensor<T> weight(in.columns), out(in.rows * in.columns);
    auto all = in.all;
    all.weight = one_in(4) ? nullptr : weight.data;
    all.out = out.data;
    return agrees(out, all, [&] {
        norm_kernels<T, RMS>::input<<<all.rows, 1>>>(all.gradient, all.input, all.mean, all.rstd,
                                                     all.weight, all.out, (int)all.columns);
    });
}

template <typename T, bool RMS, bool GROUPED> static bool norm_parameters()
{
    norm_inputs<T, RMS> in = {any_size(GROUPED ? 256 : 2048)};
    auto all = in.all;
    all.groups = GROUPED ? 1 + below(app_blocks(all.rows, 32)) : 1;
    tensor<T> out(2 * all.groups * all.columns);
    all.bias_gradient = RMS || one_in(4) ? nullptr : out.data + all.groups * all.columns;
    all.weight_gradient = all.bias_gradient && one_in(4) ? nullptr : out.data;
    if (RMS && !GROUPED)
        all.bias_gradient = all.weight_gradient;
    auto kernel = norm_kernels<T, RMS>::template parameters<GROUPED>;
    return agrees(out, all, [&] {
        kernel<<<dim3(1, all.groups), 1>>>(all.rows, all.columns, all.gradient, all.input, all.mean,
                                           all.rstd, all.weight_gradient, all.bias_gradient);
    });
}

template <typename Wide, bool LOG> static bool softmax()
{
    long columns = any_size(LOG ? 16384 : 1024);
    long rows = app_blocks(ELEMENTS + below(ELEMENTS), columns);
    tensor<Wide> gradient(rows * columns), output(rows * columns);
    tensor<bf16> out(rows * columns);
    softmax_backward<bf16, Wide, LOG> all = {rows, columns, gradient.data, output.data, out.data};
    return agrees(out, all, [&] {
        if constexpr (LOG)
            cunn_SoftMaxBackward<4, bf16, float, float, LogSoftMaxBackwardEpilogue>
                <<<rows, 1>>>(out.data, output.data, gradient.data, columns);
        else
            softmax_warp_backward<bf16, bf16, float, 7, false, false>
                <<<1, 1>>>(out.data, gradient.data, output.data, rows, columns, columns, nullptr);
    });
}

int main(int argc, char **argv)
{
    const std::map<std::string, bool (*)()> operations = {
        {"sum-bf16", sum<bf16, bf16, Sum>},
        {"sum-float", sum<float, float, Sum>},
        {"mean-widened", sum<bf16, float, Mean>},
        {"layer-input", norm_input<float, false>},
        {"rms-input", norm_input<bf16, true>},
        {"layer-parameters", norm_parameters<float, false, false>},
        {"rms-parameters", norm_parameters<bf16, true, false>},
        {"layer-groups", norm_parameters<bf16, false, true>},
        {"rms-groups", norm_parameters<bf16, true, true>},
        {"log-softmax-widened", softmax<float, true>},
        {"softmax", softmax<bf16, false>},
    };
    app_require_gpu();
    int right = 0;
    for (int i = 1; i + 2 < argc; i += 3) {
        for (int seed = atoi(argv[i + 1]), left = atoi(argv[i + 2]); left > 0; seed++, left--) {
            generator.seed(seed);
            if (operations.at(argv[i])())
                right++;
            else
                printf("%s %d is wrong\n", argv[i], seed);
        }
    }
    printf("%d right\n", right);
}
