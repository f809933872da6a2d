/* Measures what a key's first launch costs: time for bench_triton.py, memory for bench_memory.py.
 */
#include "program.cuh"

#include <list>

/* Too few to fill a GPU, so that a variant wins. */
constexpr unsigned FOLD_BLOCKS = 128;

constexpr double STEADY_S = 0.2;
constexpr double PATIENCE_S = 10;
constexpr long long SETTLED_BYTES = 4 << 20;

static int time_additions(const std::vector<long long> &counts)
{
    /* Nothing is freed, so each key has its buffers at new addresses. */
    std::list<device_array<float>> arrays;
    for (long long count : counts) {
        std::vector<float> sums = app_random(count, 1), terms = app_random(count, 2);
        device_array<float> &x = arrays.emplace_back(sums), &y = arrays.emplace_back(terms);
        for (long long index = 0; index < count; index++)
            sums[index] += terms[index];
        app_wait();

        stopwatch watch;
        add<<<app_blocks(count, THREADS), THREADS>>>(x.data, y.data, (int)count);
        printf("seconds=%.6f\n", watch.seconds());
        app_wait();
        if (x.download() != sums) {
            fprintf(stderr, "x of %lld floats was not added to exactly once\n", count);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

/* By all processes on the GPU. */
static long long used_bytes()
{
    size_t available, total;
    app_require(cudaMemGetInfo(&available, &total), "ask for the free memory");
    return (long long)(total - available);
}

/* An earlier process may still be giving its memory back. */
static long long steady_used_bytes()
{
    long long level = used_bytes();
    for (stopwatch whole, steady; steady.seconds() < STEADY_S && whole.seconds() < PATIENCE_S;) {
        pause_briefly();
        if (long long now = used_bytes(); now != level) {
            level = now;
            steady = stopwatch();
        }
    }
    return level;
}

static int watch_memory(long long read_bytes, long long written_bytes)
{
    random_array in(read_bytes / sizeof(float)), out(written_bytes / sizeof(float));
    long long before = steady_used_bytes(), peak = before;
    std::atomic<bool> is_polling(false), has_returned(false);
    std::thread poller([&] {
        for (; !has_returned; pause_briefly()) {
            peak = std::max(peak, used_bytes());
            is_polling = true;
        }
    });
    while (!is_polling)
        pause_briefly();

    fold<<<FOLD_BLOCKS, THREADS>>>(out.data, in.data, out.count, in.count);
    stopwatch watch;
    long long returned = used_bytes(), settled = returned;
    has_returned = true;
    poller.join();
    app_wait();
    for (; settled - before > SETTLED_BYTES && watch.seconds() < PATIENCE_S; pause_briefly())
        settled = used_bytes();
    printf("peak=%lld returned=%lld settled=%lld seconds=%.3f\n", std::max(peak, returned) - before,
           returned - before, settled - before, watch.seconds());
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    command given(argc, argv);
    app_require_gpu();
    if (given.word == "time")
        return time_additions(given.numbers);
    if (given.word == "memory" && given.numbers.size() == 2)
        return watch_memory(given.numbers[0], given.numbers[1]);
    fprintf(stderr, "usage: %s time COUNT... | memory READ_BYTES WRITTEN_BYTES\n", argv[0]);
    return APP_EXIT_USAGE;
}
