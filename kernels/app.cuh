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
    APP_CACHED, /* Data for an L2 cache of 50 MB: up to a third of it, or about three quarters. */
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

inline bool app_prints_sizes;
inline size_t app_array_bytes; /* Of all device arrays that exist. */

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
    app_scale scale = APP_DEFAULT;
    for (const std::string &flag : std::vector<std::string>(argv + 1, argv + argc)) {
        if (flag == "--sizes") {
            app_prints_sizes = true;
        } else if (flag == "--small") {
            scale = APP_SMALL;
        } else if (flag == "--cached") {
            scale = APP_CACHED;
        } else if (flag == "--large" && has_large) {
            scale = APP_LARGE;
        } else {
            fprintf(stderr, "usage: %s [--small | --cached%s] [--sizes]\n", argv[0],
                    has_large ? " | --large" : "");
            exit(APP_EXIT_USAGE);
        }
    }
    app_require_gpu();
    return scale;
}

template <typename T> struct device_array {
    T *data = nullptr;
    const size_t count;

    explicit device_array(size_t elements) : count(elements)
    {
        app_require(cudaMalloc(&data, count * sizeof(T)), "allocate");
        app_array_bytes += count * sizeof(T);
    }

    explicit device_array(const std::vector<T> &values) : device_array(values.size())
    {
        upload(values);
    }

    device_array(const device_array &) = delete;

    ~device_array()
    {
        cudaFree(data);
        app_array_bytes -= count * sizeof(T);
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

/* 0 unless it is a number from 1 to `most`. */
inline int app_read_count(const char *text, int most)
{
    char *end;
    long count = strtol(text, &end, 10);
    return *end || count < 1 || count > most ? 0 : (int)count;
}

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

/* Holds the stream up for about 0.1 ms a step. Copies do that, since a kernel would show in the
 * application's profile. */
inline void app_delay(int steps)
{
    constexpr size_t BYTES = 4 << 20;
    static void *source, *target;
    if (!source) {
        app_require(cudaMalloc(&source, BYTES), "allocate");
        app_require(cudaMemset(source, 0, BYTES), "fill");
        app_require(cudaMallocHost(&target, BYTES), "allocate");
    }
    for (int step = 0; step < steps; step++)
        app_require(cudaMemcpyAsync(target, source, BYTES, cudaMemcpyDeviceToHost), "delay");
}

/* Tells whether the host was done before the GPU came to the first event. */
template <typename launcher>
bool app_queue_samples(int warm_ups, const std::vector<cudaEvent_t> &events, launcher launch)
{
    for (int round = 0; round < warm_ups; round++)
        launch();
    app_require(cudaEventRecord(events[0]), "record an event");
    for (size_t sample = 1; sample < events.size(); sample++) {
        launch();
        app_require(cudaEventRecord(events[sample]), "record an event");
    }
    app_require(cudaGetLastError(), "launch");
    bool is_ahead = cudaEventQuery(events[0]) == cudaErrorNotReady;
    cudaGetLastError();
    return is_ahead;
}

/* The delay grows until it covers the queueing, so that no sample includes a wait for the host. */
template <typename launcher>
void app_queue_delayed(int warm_ups, const std::vector<cudaEvent_t> &events, launcher launch)
{
    for (int steps = 16; steps <= 256; steps *= 2) {
        app_delay(steps);
        if (app_queue_samples(warm_ups, events, launch))
            return;
        app_wait();
    }
    fprintf(stderr, "the host is slow to launch, so a time may include waits for it\n");
}

template <typename launcher>
float app_median_us(int warm_ups, int samples, launcher launch, bool is_delayed = true)
{
    std::vector<cudaEvent_t> events(samples + 1);
    for (cudaEvent_t &event : events)
        app_require(cudaEventCreate(&event), "create an event");
    if (is_delayed)
        app_queue_delayed(warm_ups, events, launch);
    else
        app_queue_samples(warm_ups, events, launch);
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
    /* Tests count the small cases' launches, which a longer delay would repeat. */
    float us =
        scale == APP_SMALL ? app_median_us(1, 3, launch, false) : app_median_us(5, 21, launch);
    unsigned long long checksum = run_checked("last");
    printf("case=%s us=%.2f check=%s checksum=%016llx", name.c_str(), us, right ? "ok" : "FAILED",
           checksum);
    if (app_prints_sizes)
        printf(" bytes=%zu", app_array_bytes);
    printf("\n");
    fflush(stdout);
    return right;
}

template <typename shape>
const std::vector<shape> &app_choose(app_scale scale, const std::vector<shape> &small,
                                     const std::vector<shape> &cached,
                                     const std::vector<shape> &realistic)
{
    return scale == APP_SMALL ? small : scale == APP_CACHED ? cached : realistic;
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
