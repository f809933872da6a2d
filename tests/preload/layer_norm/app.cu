/* Holds layer norm's errors against float64 to twice ATen's, the largest and the root mean square.
 *
 * usage: layer-norm layouts   launches the shipped kernel itself
 *        layer-norm rules     launches ATen's twice, for the `pytorch` policy to replace the second
 */
#include "kernels/app.cuh"

#include "kernels.cu"

#include <array>
#include <random>

constexpr float EPS = 1e-5f;
constexpr int ROWS = 1024;
const char *const MEASURES[] = {"out's largest", "out's rms",      "mean's largest",
                                "mean's rms",    "rstd's largest", "rstd's rms"};
using errors = std::array<double, std::size(MEASURES)>;

template <typename T> static std::vector<T> normal_values(int count, float mean, float spread)
{
    static std::mt19937 generator;
    std::normal_distribution<float> distribution(mean, spread);
    std::vector<T> values(count);
    for (T &value : values)
        value = (T)distribution(generator);
    return values;
}

template <typename T> struct problem {
    const int n;
    const float centre;
    device_array<T> in, weight, bias, out;
    device_array<float> means{ROWS}, rstds{ROWS};

    problem(int columns, float mean, float spread)
        : n(columns), centre(mean), in(normal_values<T>(ROWS * n, mean, spread)),
          weight(normal_values<T>(n, 0, 1)), bias(normal_values<T>(n, 0, 1)), out(ROWS * n)
    {
    }

    void launch_aten()
    {
        if (n % 4 == 0) {
            vectorized_layer_norm_kernel<T, float><<<ROWS, 1>>>(
                n, EPS, in.data, weight.data, bias.data, means.data, rstds.data, out.data);
            return;
        }
        RowwiseMomentsCUDAKernel<T, float, false>
            <<<ROWS, 1>>>(ROWS, n, EPS, in.data, means.data, rstds.data);
        LayerNormForwardCUDAKernel<T, float, false><<<ROWS, 1>>>(
            ROWS, n, in.data, means.data, rstds.data, weight.data, bias.data, out.data);
    }

    template <typename launcher> errors errors_of(launcher launch)
    {
        out.fill_with_junk();
        means.fill_with_junk();
        rstds.fill_with_junk();
        launch();
        app_wait();
        std::vector<T> x = in.download(), w = weight.download(), b = bias.download();
        std::vector<T> y = out.download();
        std::vector<float> found_means = means.download(), found_rstds = rstds.download();
        errors found = {};
        auto note = [&](int result, double gap) {
            found[2 * result] = fmax(found[2 * result], fabs(gap));
            found[2 * result + 1] = hypot(found[2 * result + 1], gap);
        };
        for (int index = 0; index < ROWS; index++) {
            auto value = [&](int column) { return (double)(float)x[index * n + column]; };
            double sum = 0, squares = 0;
            for (int column = 0; column < n; column++)
                sum += value(column);
            double mean = sum / n;
            for (int column = 0; column < n; column++)
                squares += pow(value(column) - mean, 2);
            double rstd = 1 / sqrt(squares / n + EPS);
            for (int column = 0; column < n; column++)
                note(0, (value(column) - mean) * rstd * (float)w[column] + (float)b[column] -
                            (float)y[index * n + column]);
            note(1, mean - found_means[index]);
            note(2, rstd - found_rstds[index]);
        }
        return found;
    }

    template <typename launcher> bool is_as_exact_as_aten(const char *name, launcher launch)
    {
        errors aten = errors_of([&] { launch_aten(); });
        errors ours = errors_of(launch);
        bool right = true;
        for (size_t i = 0; i < ours.size(); i++) {
            if (ours[i] <= 2 * aten[i])
                continue;
            printf("%s, %d columns around %g: the %s error is %.1f times ATen's\n", name, n, centre,
                   MEASURES[i], ours[i] / aten[i]);
            right = false;
        }
        return right;
    }
};

template <typename held> static bool check_layout(const char *name, int lanes, int n)
{
    using T = typename held::element;
    const float large_mean = sizeof(T) == 4 ? 1000 : 100,
                small_spread = sizeof(T) == 4 ? 0.01 : 0.5;
    const dim3 block(lanes, held::threads::BLOCK / lanes);
    bool right = true;
    for (auto [mean, spread] : {std::pair{0.f, 3.f}, {1.f, 1.f}, {large_mean, small_spread}}) {
        problem<T> p(n, mean, spread);
        right &= p.is_as_exact_as_aten(name, [&] {
            norm_rows<held, false><<<ROWS / block.y, block>>>(p.out.data, p.in.data, p.weight.data,
                                                              p.bias.data, p.means.data,
                                                              p.rstds.data, EPS, ROWS, n);
        });
    }
    return right;
}

static bool check_layouts()
{
    bool right = true;
#define CHECK(T, LANES, BLOCK_ROWS, PACKS, STREAMED)                                               \
    right &= check_layout<row<T, LANES, BLOCK_ROWS, 1, PACKS, STREAMED, STREAMED>>(                \
        #T " in " #LANES " lanes", LANES, STREAMED ? 255 : LANES * PACKS * 16 / sizeof(T));
    EACH_LAYOUT(CHECK)
    return right;
}

static bool check_rules()
{
    bool right = true;
    for (int n : {32, 31}) {
        problem<float> p(n, 1, 3);
        right &= p.is_as_exact_as_aten("the winner", [&] { p.launch_aten(); });
    }
    return right;
}

int main(int argc, char **argv)
{
    std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "layouts" && mode != "rules") {
        fprintf(stderr, "usage: %s layouts | rules\n", argv[0]);
        return APP_EXIT_USAGE;
    }
    app_require_gpu();
    return (mode == "layouts" ? check_layouts() : check_rules()) ? EXIT_SUCCESS : EXIT_FAILURE;
}
