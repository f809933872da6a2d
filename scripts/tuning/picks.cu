/* For bench_picks.py: times a kernel's candidates itself, or launches it under many keys. */
#include "program.cuh"

#include <map>
#include <optional>

/* About a millisecond of a whole H100. */
constexpr int OTHER_COUNT = 1 << 20;
constexpr int OTHER_STEPS = 28000;
constexpr int OTHER_DEPTH = 4;

static const std::map<int, decltype(&iterate<1, 0>)> instances = {{1, iterate<1, 0>},
                                                                  {2, iterate<2, 0>},
                                                                  {4, iterate<4, 0>},
                                                                  {8, iterate<8, 0>},
                                                                  {16, iterate<16, 0>}};

struct workload {
    random_array in, out;
    int steps;

    workload(int count, int step_count) : in(count), out(count), steps(step_count)
    {
    }

    void launch(int items, int block, int key) const
    {
        auto kernel = instances.at(items);
        kernel<<<app_blocks(in.count, block * items), block>>>(out.data, in.data, (int)in.count,
                                                               steps, key);
    }
};

/* While it exists, a thread keeps a few kernels queued on a stream and buffers of its own. */
struct neighbour {
    workload work{OTHER_COUNT, OTHER_STEPS};
    std::atomic<long long> launches{0};
    std::atomic<bool> is_wanted{true};
    std::thread thread{&neighbour::run, this};

    neighbour()
    {
        while (launches <= OTHER_DEPTH)
            pause_briefly();
    }

    ~neighbour()
    {
        is_wanted = false;
        thread.join();
    }

    void run()
    {
        cudaStream_t stream;
        cudaEvent_t ends[OTHER_DEPTH];
        app_require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
        for (cudaEvent_t &end : ends)
            app_require(cudaEventCreateWithFlags(&end, cudaEventDisableTiming), "create an event");
        for (; is_wanted; launches++) {
            cudaEvent_t end = ends[launches % OTHER_DEPTH];
            if (launches >= OTHER_DEPTH)
                app_require(cudaEventSynchronize(end), "wait for a kernel");
            other_work<<<app_blocks(OTHER_COUNT, 4 * THREADS), THREADS, 0, stream>>>(
                work.out.data, work.in.data, OTHER_COUNT, work.steps);
            app_require(cudaGetLastError(), "launch");
            app_require(cudaEventRecord(end, stream), "record an event");
        }
        app_require(cudaStreamSynchronize(stream), "run a kernel");
    }
};

/* Each round starts at another candidate, so that a drift of the clocks favours none. */
static void time_candidates(const workload &work, int rounds, int samples,
                            const std::vector<long long> &pairs)
{
    size_t candidates = pairs.size() / 2;
    for (int round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < candidates; turn++) {
            size_t candidate = (turn + round * candidates / rounds) % candidates;
            int items = (int)pairs[2 * candidate], block = (int)pairs[2 * candidate + 1];
            float us =
                app_median_us(1 + samples / 4, samples, [&] { work.launch(items, block, 0); });
            printf("items=%d block=%d us=%.3f\n", items, block, us);
        }
    }
}

static void launch_keys(const workload &work, int keys, int items, int block, bool is_busy)
{
    std::optional<neighbour> other;
    if (is_busy)
        other.emplace();
    auto other_launches = [&] { return other ? other->launches.load() : 0; };
    for (int key = 0; key < keys; key++) {
        long long before = other_launches();
        stopwatch watch;
        work.launch(items, block, key);
        printf("seconds=%.6f other_launches=%lld\n", watch.seconds(), other_launches() - before);
        app_require(cudaGetLastError(), "launch");
        app_require(cudaStreamSynchronize(0), "run a kernel");
    }
}

int main(int argc, char **argv)
{
    command given(argc, argv);
    const std::vector<long long> &numbers = given.numbers;
    bool times = given.word == "time" && numbers.size() >= 6 && numbers.size() % 2 == 0;
    bool launches = (given.word == "quiet" || given.word == "busy") && numbers.size() == 5;
    if (!times && !launches) {
        fprintf(stderr,
                "usage: %s time COUNT STEPS ROUNDS SAMPLES ITEMS BLOCK [ITEMS BLOCK]...\n"
                "       %s quiet|busy COUNT STEPS KEYS ITEMS BLOCK\n",
                argv[0], argv[0]);
        return APP_EXIT_USAGE;
    }
    app_require_gpu();
    workload work(numbers[0], numbers[1]);
    if (times)
        time_candidates(work, numbers[2], numbers[3], {numbers.begin() + 4, numbers.end()});
    else
        launch_keys(work, numbers[2], numbers[3], numbers[4], given.word == "busy");
    return EXIT_SUCCESS;
}
