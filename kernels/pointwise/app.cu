/* Adds arrays in one and two dimensions, checks the sums on the device, and times them. */
#include "../app.cuh"
#include "original.cu"

constexpr unsigned THREADS = 256;

struct addition {
    bool of_bytes;
    long long length; /* A vector's elements, or a matrix's rows. */
    int columns;      /* 0 for a vector. */
};

static unsigned striding_blocks(size_t count)
{
    return std::min(app_blocks(count, THREADS), 1024u);
}

template <typename T> struct input_array : device_array<T> {
    input_array(size_t elements, unsigned operand) : device_array<T>(elements)
    {
        fill_input<<<striding_blocks(elements), THREADS>>>(this->data, elements, operand);
    }
};

template <typename T> static app_verdict check(const device_array<T> &out, int columns)
{
    device_array<unsigned long long> totals(std::vector<unsigned long long>(2));
    check_output<<<striding_blocks(out.count), THREADS>>>(totals.data, out.data, out.count,
                                                          columns);
    app_wait();
    std::vector<unsigned long long> found = totals.download();
    return {found[0], found[1]};
}

template <typename T> static bool run_vector(app_scale scale, std::string type, long long count)
{
    input_array<T> a(count, 0), b(count, 1);
    device_array<T> out(count);
    unsigned blocks = app_blocks(count, THREADS);

    return app_run_case(
        type + std::to_string(count), scale, [&] { out.fill_with_junk(); },
        [&] { vector_add<<<blocks, THREADS>>>(out.data, a.data, b.data, count); },
        [&] { return check(out, 0); });
}

template <typename T>
static bool run_matrix(app_scale scale, std::string type, int rows, int columns)
{
    input_array<T> in((size_t)rows * columns, 0), row_terms(rows, 1), column_terms(columns, 2);
    device_array<T> out(in.count);
    dim3 block = columns >= 1024 ? dim3(THREADS, 1) : dim3(32, THREADS / 32);
    dim3 grid(app_blocks(columns, block.x), app_blocks(rows, block.y));

    auto launch = [&] {
        broadcast_add<<<grid, block>>>(out.data, in.data, row_terms.data, column_terms.data, rows,
                                       columns);
    };
    return app_run_case(
        type + app_shape(rows, columns), scale, [&] { out.fill_with_junk(); }, launch,
        [&] { return check(out, columns); });
}

template <typename T> static bool run_as(app_scale scale, const char *type, addition shape)
{
    return shape.columns == 0 ? run_vector<T>(scale, type, shape.length)
                              : run_matrix<T>(scale, type, (int)shape.length, shape.columns);
}

static bool run(app_scale scale, addition shape)
{
    return shape.of_bytes ? run_as<unsigned char>(scale, "u8-", shape)
                          : run_as<float>(scale, "f32-", shape);
}

static void require_free_gibibytes(size_t needed)
{
    size_t available = 0, total = 0;
    app_require(cudaMemGetInfo(&available, &total), "ask for the free memory");
    if (available >> 30 >= needed)
        return;
    fprintf(stderr, "skipped: --large needs %zu GiB of GPU memory\n", needed);
    exit(APP_EXIT_SKIPPED);
}

int main(int argc, char **argv)
{
    app_scale scale = app_start(argc, argv, true);
    std::vector<addition> small = {
        {false, 9003, 0}, {false, 150, 36}, {false, 5, 1101}, {true, 20011, 0}, {true, 3, 4112}};
    std::vector<addition> cached = {{true, 5 << 20, 0}, {false, 15360, 128}, {false, 3 << 20, 0}};
    std::vector<addition> realistic = {
        {false, 1 << 26, 0}, {false, 50000017, 0}, {false, 500000, 128}, {false, 63, 1000003}};
    /* Bytes, so that more than 2^31 elements fit most GPUs. */
    std::vector<addition> large = {
        {true, (1ll << 31) + 1000003, 0}, {true, 40001, 53712}, {true, 53713, 40001}};

    if (scale != APP_LARGE)
        return app_run_cases(scale, app_choose(scale, small, cached, realistic), run);
    require_free_gibibytes(7);
    return app_run_cases(scale, large, run);
}
