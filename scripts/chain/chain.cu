/* Chains of short launches in one stream, each of which depends on the previous one.
 * bench_overlap.py times it. */
#include "kernels/app.cuh"
#include "relax.cu"

#include <algorithm>
#include <chrono>

constexpr int LAUNCHES = 200;
constexpr int BLOCK = 256;

/* Long enough for the host to queue a whole chain. */
constexpr int DELAY_STEPS = 16;

/* Of the last quarter, since tuning takes a while. */
static double late_median(std::vector<double> times)
{
    auto first = times.begin() + times.size() * 3 / 4;
    std::sort(first, times.end());
    return first[(times.end() - first) / 2];
}

struct chain {
    const int size;
    device_array<float> even{app_random(size, 1, 0.5f)};
    device_array<float> odd{(size_t)size};

    void launch()
    {
        for (int i = 0; i < LAUNCHES; i++)
            relax<<<app_blocks(size, BLOCK), BLOCK>>>(i % 2 ? even.data : odd.data,
                                                      i % 2 ? odd.data : even.data, size);
    }

    /* On the GPU, of a launch that the host has queued long before. */
    double queued_us(cudaEvent_t start, cudaEvent_t end)
    {
        app_delay(DELAY_STEPS);
        app_require(cudaEventRecord(start), "record an event");
        launch();
        app_require(cudaEventRecord(end), "record an event");
        app_wait();
        float ms;
        app_require(cudaEventElapsedTime(&ms, start, end), "read a time");
        return ms * 1e3 / LAUNCHES;
    }

    /* On the host, where the chain starts on an idle GPU. */
    double unqueued_us()
    {
        auto start = std::chrono::steady_clock::now();
        launch();
        app_wait();
        std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
        return time.count() / LAUNCHES;
    }
};

int main(int argc, char **argv)
{
    int size = argc == 3 ? app_read_count(argv[1], 1 << 28) : 0;
    int steps = argc == 3 ? app_read_count(argv[2], 1 << 28) : 0;
    if (!size || !steps) {
        fputs("usage: chain SIZE STEPS\n", stderr);
        return APP_EXIT_USAGE;
    }
    app_require_gpu();
    chain launches{size};
    cudaEvent_t start, end;
    app_require(cudaEventCreate(&start), "create an event");
    app_require(cudaEventCreate(&end), "create an event");
    std::vector<double> queued, unqueued;
    for (int step = 0; step < steps; step++) {
        queued.push_back(launches.queued_us(start, end));
        unqueued.push_back(launches.unqueued_us());
    }
    printf("hash=%016llx queued_us=%.3f unqueued_us=%.3f\n", app_checksum(launches.even.download()),
           late_median(queued), late_median(unqueued));
    return EXIT_SUCCESS;
}
