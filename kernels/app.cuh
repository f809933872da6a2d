/* What the sample applications share: flags, device arrays, and checking and timing a case. */
#ifndef KTUNE_KERNELS_APP_CUH
#define KTUNE_KERNELS_APP_CUH

#include "hash.cuh"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

enum app_exit {
    APP_EXIT_USAGE = 2,
    APP_EXIT_SKIPPED = 77
};
enum app_scale {
    APP_SMALL,
    APP_DEFAULT,
    APP_LARGE
};

struct app_matrix {
    int rows;
    int columns;
};

struct app_verdict {
    unsigned long long wrong;
    unsigned long long checksum;
};

inline void app_require(cudaError_t status, const char *action)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "cannot %s: %s\n", action, cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

inline void app_require_gpu()
{
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count > 0)
        return;
    fprintf(stderr, "skipped: no GPU (%s)\n", cudaGetErrorString(status));
    exit(APP_EXIT_SKIPPED);
}

inline app_scale app_start(int argc, char **argv, bool has_large = false)
{
    bool small = argc == 2 && strcmp(argv[1], "--small") == 0;
    bool large = argc == 2 && has_large && strcmp(argv[1], "--large") == 0;
    if (argc > 1 && !small && !large) {
        fprintf(stderr, "usage: %s [--small%s]\n", argv[0], has_large ? " | --large" : "");
        exit(APP_EXIT_USAGE);
    }
    app_require_gpu();
    return small ? APP_SMALL : large ? APP_LARGE : APP_DEFAULT;
}

template <typename T> struct device_array {
    T *data = nullptr;
    const size_t count;

    explicit device_array(size_t elements) : count(elements)
    {
        app_require(cudaMalloc(&data, count * sizeof(T)), "allocate");
    }

    explicit device_array(const std::vector<T> &values) : device_array(values.size())
    {
        upload(values);
    }

    device_array(const device_array &) = delete;

    ~device_array()
    {
        cudaFree(data);
    }

    void upload(const std::vector<T> &values)
    {
        app_require(cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice),
                    "copy to the GPU");
    }

    std::vector<T> download() const
    {
        std::vector<T> values(count);
        app_require(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost),
                    "copy from the GPU");
        return values;
    }

    /* As floats these bytes are huge but no NaN, which can be a right result. */
    void fill_with_junk()
    {
        app_require(cudaMemset(data, 0x7f, count * sizeof(T)), "fill");
    }
};

inline unsigned app_blocks(long long count, unsigned threads)
{
    return (unsigned)((count + threads - 1) / threads);
}

/* The power of two that gives each thread about this many of a row's columns. Fewer than 64 threads
 * a block would leave a multiprocessor half empty. */
inline unsigned app_row_threads(int columns, int columns_per_thread)
{
    int threads = 64;
    while (threads < 1024 && threads * columns_per_thread < columns)
        threads *= 2;
    return threads;
}

inline std::string app_shape(long long rows, long long columns)
{
    return std::to_string(rows) + "x" + std::to_string(columns);
}

/* Uniform from -limit to limit. */
inline std::vector<float> app_random(size_t count, unsigned seed, float limit = 1)
{
    std::vector<float> values(count);
    for (size_t index = 0; index < count; index++)
        values[index] = ((int)(hash_pair(index, seed) >> 40) * 0x1p-23f - 1) * limit;
    return values;
}

inline unsigned long long app_checksum(const std::vector<float> &values)
{
    unsigned long long checksum = 0;
    for (size_t index = 0; index < values.size(); index++) {
        unsigned bits;
        memcpy(&bits, &values[index], sizeof bits);
        checksum += hash_pair(index, bits);
    }
    return checksum;
}

inline app_verdict app_compare(const device_array<float> &output,
                               const std::vector<float> &expected, float relative, float absolute)
{
    std::vector<float> actual = output.download();
    app_verdict verdict = {0, app_checksum(actual)};
    for (size_t index = 0; index < actual.size(); index++) {
        float wanted = expected[index];
        bool close = fabsf(actual[index] - wanted) <= absolute + relative * fabsf(wanted);
        verdict.wrong += std::isnan(wanted) ? !std::isnan(actual[index]) : !close;
    }
    return verdict;
}

inline void app_wait()
{
    app_require(cudaGetLastError(), "launch");
    app_require(cudaDeviceSynchronize(), "run a kernel");
}

/* All launches are queued before any is waited for, so that the GPU does not idle between them. */
template <typename launcher> float app_median_us(int warm_ups, int samples, launcher launch)
{
    std::vector<cudaEvent_t> events(samples + 1);
    for (cudaEvent_t &event : events)
        app_require(cudaEventCreate(&event), "create an event");
    for (int round = 0; round < warm_ups; round++)
        launch();
    app_require(cudaEventRecord(events[0]), "record an event");
    for (int sample = 0; sample < samples; sample++) {
        launch();
        app_require(cudaEventRecord(events[sample + 1]), "record an event");
    }
    app_wait();
    std::vector<float> milliseconds(samples);
    for (int sample = 0; sample < samples; sample++)
        app_require(cudaEventElapsedTime(&milliseconds[sample], events[sample], events[sample + 1]),
                    "read an event");
    for (cudaEvent_t event : events)
        cudaEventDestroy(event);
    std::sort(milliseconds.begin(), milliseconds.end());
    return milliseconds[samples / 2] * 1000;
}

/* Checks the first launch, the second and one after the timed ones, and prints the case's line. */
template <typename preparer, typename launcher, typename checker>
bool app_run_case(const std::string &name, app_scale scale, preparer prepare, launcher launch,
                  checker check)
{
    bool right = true;
    auto run_checked = [&](const char *which) {
        prepare();
        launch();
        app_wait();
        app_verdict verdict = check();
        if (verdict.wrong > 0)
            fprintf(stderr, "%s: %llu wrong in the %s launch\n", name.c_str(), verdict.wrong,
                    which);
        right &= verdict.wrong == 0;
        return verdict.checksum;
    };
    run_checked("first");
    run_checked("second");
    float us = scale == APP_SMALL ? app_median_us(1, 3, launch) : app_median_us(5, 21, launch);
    unsigned long long checksum = run_checked("last");
    printf("case=%s us=%.2f check=%s checksum=%016llx\n", name.c_str(), us, right ? "ok" : "FAILED",
           checksum);
    fflush(stdout);
    return right;
}

/* Runs them all, also after one has failed, and gives the exit status. */
template <typename shape>
int app_run_cases(app_scale scale, const std::vector<shape> &cases, bool (*run)(app_scale, shape))
{
    bool right = true;
    for (const shape &each : cases)
        right &= run(scale, each);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
