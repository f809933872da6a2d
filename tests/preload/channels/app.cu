/* Launches stand-ins for ATen's kernels with random shapes, and compares all memory with what a
 * plain kernel leaves there. Under the `pytorch` policy, that checks the replacements.
 *
 * usage: channels OPERATION SEED COUNT [any]
 *
 * Without `any`, the shapes are odd ones that need few compilations. */
#include "kernels/app.cuh"
#include "tests/preload/channels/aten.cu"
#include "tests/preload/random.cuh"

#include <functional>
#include <map>
#include <random>

static bool is_any;

static bool sometimes(int once_in)
{
    return between(1, once_in) == 1;
}

/* For what takes a launch to other candidates, or to none. */
static bool rarely(int once_in)
{
    return is_any && sometimes(once_in);
}

static float normal()
{
    return std::normal_distribution<float>()(generator);
}

static float special()
{
    static const float values[] = {0.f, -0.f, 1, INFINITY, NAN, -INFINITY, -INFINITY, -INFINITY};
    return values[between(0, 7)];
}

/* A launch's buffers. All around them are NaNs, which must neither be used nor overwritten. */
class memory
{
  public:
    /* The buffer starts `shift` elements past alignment. */
    template <typename T> T *take(size_t count, int shift = 0)
    {
        size_t start = (bytes.size() / 16 + 2) * 16 + shift * sizeof(T);
        bytes.resize(start + count * sizeof(T) + 16, 0xff);
        if (bytes.size() > device().count)
            app_require(cudaErrorMemoryAllocation, "place a buffer");
        return reinterpret_cast<T *>(device().data + start);
    }

    template <typename T> T &at(T *address)
    {
        return *reinterpret_cast<T *>(&bytes[(unsigned char *)address - device().data]);
    }

    template <typename T, typename source> T *filled(size_t count, int shift, source next)
    {
        T *buffer = take<T>(count, shift);
        for (size_t i = 0; i < count; i++)
            at(buffer + i) = next();
        return buffer;
    }

    /* These may be off by a step of their type, and a little of the largest of them. */
    template <typename T> T *rounded(size_t count, int shift = 0)
    {
        T *buffer = take<T>(count, shift);
        size_t start = (unsigned char *)buffer - device().data;
        excuses.push_back([=](unsigned char *actual, const unsigned char *expected) {
            T *found = (T *)(actual + start);
            const T *wanted = (const T *)(expected + start);
            float largest = 0, step = sizeof(T) == 2 ? 0x1p-7f : 0x1p-20f;
            for (size_t i = 0; i < count; i++)
                largest =
                    std::isfinite((float)wanted[i]) ? fmaxf(largest, fabsf(wanted[i])) : largest;
            for (size_t i = 0; i < count; i++)
                if (fabsf(found[i] - wanted[i]) <= step * fabsf(wanted[i]) + 1e-6f * largest ||
                    (std::isnan((float)found[i]) && std::isnan((float)wanted[i])))
                    found[i] = wanted[i];
        });
        return buffer;
    }

    /* The first launch of a key is the stand-in's, so there are two. */
    template <typename operation, typename kernel, typename... values>
    bool agrees(const operation &whole, int blocks, kernel stand_in, values... arguments)
    {
        std::vector<unsigned char> expected = after([&] { plainly<<<256, 1>>>(whole); });
        for (int round = 0; round < 2; round++) {
            std::vector<unsigned char> actual =
                after([&] { stand_in<<<blocks, 1>>>(arguments...); });
            for (auto &excuse : excuses)
                excuse(actual.data(), expected.data());
            if (actual != expected)
                return false;
        }
        return true;
    }

  private:
    std::vector<unsigned char> bytes;
    std::vector<std::function<void(unsigned char *, const unsigned char *)>> excuses;

    static device_array<unsigned char> &device()
    {
        static auto *all = new device_array<unsigned char>(32 << 20);
        return *all;
    }

    template <typename launcher> std::vector<unsigned char> after(launcher launch)
    {
        std::vector<unsigned char> left(bytes.size());
        app_require(cudaMemcpy(device().data, bytes.data(), bytes.size(), cudaMemcpyHostToDevice),
                    "copy to the GPU");
        launch();
        app_wait();
        app_require(cudaMemcpy(left.data(), device().data, left.size(), cudaMemcpyDeviceToHost),
                    "copy from the GPU");
        return left;
    }
};

struct shape {
    int images, channels, plane;

    static shape random(bool is_one_image = false)
    {
        if (!is_any) {
            int plane = is_one_image ? between(1100, 2000) | 1 : between(4, 60) * 2 + 1;
            return shape{is_one_image ? 1 : 1900 / plane, between(5, 8) * 8, plane}.at_least();
        }
        int plane = between(1, 1 << between(1, 16));
        plane = sometimes(2) ? (plane + 7) / 8 * 8 : plane;
        int images = is_one_image ? 1 : between(1, std::max(1, (1 << between(1, 17)) / plane));
        return shape{images, between(1, 4), plane}.at_least();
    }

    shape at_least() const
    {
        return {images, std::max(channels, 65536 / (images * plane) + between(1, 3)), plane};
    }

    int count() const
    {
        return images * channels * plane;
    }
};

static int random_shift()
{
    return rarely(4) ? between(1, 7) : 0;
}

/* At times a slice of a larger tensor, with a large mean, an outlier or a NaN. */
template <typename T> static tensor<T> input(memory &all, shape size, int shift, bool may_be_slice)
{
    int element_stride = may_be_slice && rarely(20) ? 2 : 1;
    int channel_stride =
        size.plane * element_stride + (may_be_slice && rarely(6) ? between(1, 8) : 0);
    int image_stride =
        (size.channels + (may_be_slice && rarely(4) ? between(1, 8) : 0)) * channel_stride;
    if (may_be_slice && rarely(20))
        image_stride = 0;
    T *data = all.take<T>((size.images - 1) * image_stride + size.channels * channel_stride, shift);
    float mean = sometimes(4) ? 100 : 0.5f;
    for (int i = 0; i < size.count(); i++)
        all.at(data + i / size.plane / size.channels * image_stride +
               i / size.plane % size.channels * channel_stride + i % size.plane * element_stride) =
            mean + normal();
    if (sometimes(3))
        all.at(data + between(0, size.channels - 1) * channel_stride) = sometimes(2) ? NAN : 1e4f;
    return {data,
            {size.images, size.channels, size.plane},
            {image_stride, channel_stride, element_stride}};
}

template <typename T> static tensor<T> contiguous(T *data, shape size)
{
    return {data,
            {size.images, size.channels, size.plane},
            {size.channels * size.plane, size.plane, 1}};
}

static vector<float> factors(memory &all, int count, bool may_be_absent = false)
{
    if (may_be_absent && sometimes(4))
        return {};
    int stride = between(1, 2);
    return {all.filled<float>(count * stride, 0, [] { return fabsf(normal()) + 0.5f; }), count,
            stride};
}

template <typename T> static vector<T> results(memory &all, int count, bool may_be_absent = false)
{
    return may_be_absent && rarely(4) ? vector<T>{} : vector<T>{all.rounded<T>(count), count, 1};
}

template <typename T> static bool batch_statistics(memory &all)
{
    shape size = shape::random();
    statistics<T> whole = {input<T>(all, size, random_shift(), true), 1e-5f, false,
                           results<float>(all, size.channels), results<float>(all, size.channels)};
    return all.agrees(whole, size.channels, aten<T>::batch_statistics, whole.x, whole.eps, 0.f,
                      whole.means, whole.spreads);
}

template <typename T> static bool batch_apply(memory &all)
{
    shape size = shape::random();
    tensor<T> x = input<T>(all, size, random_shift(), sometimes(4));
    bool is_in_place = x.strides[0] && sometimes(4);
    tensor<T> y = is_in_place ? x : contiguous(all.take<T>(size.count(), random_shift()), size);
    normalize<T> whole = {x,
                          y,
                          factors(all, size.channels),
                          factors(all, size.channels),
                          factors(all, size.channels, true),
                          factors(all, size.channels, true)};
    return all.agrees(whole, size.channels, aten<T>::batch_apply, x, y, whole.means, whole.rstds,
                      whole.weights, whole.biases, 0.f);
}

template <typename T> static bool batch_backward(memory &all)
{
    shape size = shape::random();
    int shift = random_shift();
    backward<T> whole = {input<T>(all, size, shift, sometimes(2)),
                         input<T>(all, size, rarely(6) ? random_shift() : shift, true),
                         contiguous(all.rounded<T>(size.count(), shift), size),
                         results<float>(all, size.channels, true),
                         results<float>(all, size.channels, true),
                         factors(all, size.channels, true)};
    whole.training = !sometimes(4);
    whole.eps = 1e-5f;
    (whole.training ? whole.means : whole.running_means) = factors(all, size.channels);
    (whole.training ? whole.rstds : whole.running_variances) = factors(all, size.channels);
    return all.agrees(whole, size.channels, aten<T>::batch_backward, whole.x, whole.dy, whole.dx,
                      whole.dweights, whole.dbiases, whole.weights, whole.running_means,
                      whole.running_variances, whole.means, whole.rstds, whole.training, whole.eps);
}

template <typename T> static bool group_statistics(memory &all)
{
    shape size = shape::random(true);
    statistics<T> whole = {input<T>(all, size, random_shift(), false), T(1e-5f), true,
                           results<float>(all, size.channels), results<float>(all, size.channels)};
    if (!is_any)
        all.at(whole.x.data + 1) = INFINITY;
    if constexpr (sizeof(T) == sizeof(float)) {
        whole.narrow_means = whole.means;
        whole.narrow_spreads = whole.spreads;
    } else {
        whole.narrow_means = results<T>(all, size.channels);
        whole.narrow_spreads = results<T>(all, size.channels);
    }
    return all.agrees(whole, size.channels, aten<T>::group_statistics, (long)size.plane,
                      T(whole.eps), whole.x.data, whole.narrow_means.data,
                      whole.narrow_spreads.data, whole.means.data, whole.spreads.data);
}

template <typename T> static bool group_sums(memory &all)
{
    shape size = shape::random(true);
    int shift = random_shift();
    backward<T> whole = {input<T>(all, size, shift, false),
                         input<T>(all, size, rarely(4) ? random_shift() : shift, false),
                         {},
                         results<float>(all, size.channels),
                         results<float>(all, size.channels)};
    whole.training = true;
    return all.agrees(whole, size.channels, aten<T>::group_sums, (long)size.plane, whole.dy.data,
                      whole.x.data, whole.dweights.data, whole.dbiases.data);
}

/* Of the operands, `tensors` have a value for each element, the next has one for each plane, and
 * the others for each of the last dimension's. Rarely, one varies in other dimensions. */
template <int OPERANDS, typename kernel>
static bool group_step(memory &all, int tensors, kernel stand_in)
{
    shape size = shape::random();
    elementwise<OPERANDS> whole = {OPERANDS == 6 && !sometimes(3) ? 3 : 2};
    whole.shape[0][0] = size.plane;
    whole.shape[1][0] = whole.dims == 3 ? size.images : size.images * size.channels;
    whole.shape[2][0] = size.channels;
    for (int operand = 0; operand < OPERANDS; operand++) {
        int first = operand < tensors ? 0 : operand == tensors ? 1 : whole.dims - 1;
        first = operand > 0 && rarely(20) ? between(0, whole.dims) : first;
        unsigned count = 1;
        for (int i = 0; i < 3; i++) {
            whole.strides[i][operand] = i == whole.dims ? generator()
                                        : i < first     ? 0
                                                        : count * sizeof(float);
            count *= i >= first && i < whole.dims ? whole.shape[i][0] : 1;
        }
        whole.data[operand] = all.filled<float>(count, sometimes(2) ? random_shift() : 0, normal);
    }
    return all.agrees(whole, 256, stand_in, (int)whole.items(), whole);
}

static axis random_axis()
{
    axis along = {between(4, 15) * 4, 0, 3, 2, 1, 1};
    if (is_any) {
        along = {between(6, 60), 0, between(1, 5), between(1, 4), 0, 1};
        along.pad = between(0, along.kernel / 2);
        along.size = sometimes(2) ? (along.size + 7) / 8 * 8 : along.size;
        if (along.kernel <= 3 && sometimes(20))
            along.dilation = 2, along.pad = 0;
    }
    int room = along.size + 2 * along.pad - (along.kernel - 1) * along.dilation - 1;
    along.pooled = room / along.stride + 1;
    /* PyTorch's ceil_mode. */
    if (room % along.stride && along.pooled * along.stride < along.size + along.pad && sometimes(2))
        along.pooled++;
    return along;
}

template <typename T, bool IS_BACKWARD> static bool pool(memory &all)
{
    axis y = random_axis(), x = random_axis();
    int planes = 65536 / (y.size * x.size) + between(1, 9), count = planes * y.pooled * x.pooled;
    pooling<T> whole = {
        planes,
        y,
        x,
        all.filled<T>(planes * y.size * x.size, random_shift(), sometimes(2) ? special : normal),
        all.filled<T>(count, random_shift(), normal),
        all.take<long>(count),
        IS_BACKWARD};
    /* Mostly in the window, at times just beside it, and at times equal only in 32 bits. */
    for (int i = 0; i < count; i++) {
        long row = i / x.pooled % y.pooled * y.stride - y.pad + between(0, y.kernel);
        long column = i % x.pooled * x.stride - x.pad + between(0, x.kernel);
        all.at(whole.indices + i) = row * x.size + column + ((long)sometimes(50) << 32);
    }
    if (!IS_BACKWARD)
        return all.agrees(whole, 256, aten<T>::pool_forward, count, whole.large, 1L, (long)y.size,
                          (long)x.size, y.pooled, x.pooled, y.kernel, x.kernel, y.stride, x.stride,
                          y.pad, x.pad, y.dilation, x.dilation, whole.small, whole.indices);
    return all.agrees(whole, 256, aten<T>::pool_backward, whole.small, whole.indices, 1, planes,
                      y.size, x.size, y.pooled, x.pooled, y.kernel, x.kernel, y.stride, x.stride,
                      y.pad, x.pad, y.dilation, x.dilation, whole.large);
}

template <typename T, bool IS_BACKWARD> static bool upsample(memory &all)
{
    size_t height = between(1, 40), width = rarely(2) ? between(1, 40) : between(1, 10) * 4;
    size_t planes = 16384 / (height * width) + between(1, 9), factor = rarely(10) ? 3 : 2;
    size_t count = planes * height * width;
    auto next = sometimes(3) ? [] { return sometimes(9) ? 0.f : -0.f; } : normal;
    upsampling<T> whole = {planes,
                           height,
                           width,
                           factor,
                           all.filled<T>(count * factor * factor, random_shift(), next),
                           all.filled<T>(count, random_shift(), next),
                           IS_BACKWARD};
    float scale = IS_BACKWARD ? factor : 1.f / factor;
    if (IS_BACKWARD)
        return all.agrees(whole, 256, aten<T>::upsample_backward, whole.large, size_t(1), planes,
                          height * factor, width * factor, height, width, whole.small, scale,
                          scale);
    return all.agrees(whole, 256, aten<T>::upsample_forward, whole.small, whole.large, planes,
                      height, width, height * factor, width * factor, scale, scale);
}

template <typename T> static std::map<std::string, bool (*)(memory &)> operations()
{
    return {
        {"batch-statistics", batch_statistics<T>},
        {"batch-apply", batch_apply<T>},
        {"batch-backward", batch_backward<T>},
        {"group-statistics", group_statistics<T>},
        {"group-sums", group_sums<T>},
        {"group-affine", [](memory &all) { return group_step<4>(all, 2, GROUP_NORM_AFFINE); }},
        {"group-gradient",
         [](memory &all) { return group_step<6>(all, 3, GROUP_NORM_INPUT_GRADIENT); }},
        {"pool-forward", pool<T, false>},
        {"pool-backward", pool<T, true>},
        {"upsample-forward", upsample<T, false>},
        {"upsample-backward", upsample<T, true>},
    };
}

int main(int argc, char **argv)
{
    is_any = argc == 5 && strcmp(argv[4], "any") == 0;
    if (argc != 4 + is_any || !operations<float>().count(argv[1])) {
        fprintf(stderr, "usage: %s OPERATION SEED COUNT [any]\n", argv[0]);
        return APP_EXIT_USAGE;
    }
    app_require_gpu();
    for (int seed = atoi(argv[2]), end = seed + atoi(argv[3]); seed < end; seed++) {
        generator.seed(seed);
        memory all;
        if (!(rarely(2) ? operations<float>() : operations<c10::BFloat16>())[argv[1]](all)) {
            fprintf(stderr, "%s is wrong with the seed %d\n", argv[1], seed);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
