/* The kernels of scripts/loop and scripts/chain, launched in several ways. bench_graphs.py times
 * it.
 */
#include "kernels/app.cuh"
#include "scripts/chain/relax.cu"
#include "scripts/loop/advance.cu"

#include <chrono>
#include <functional>

static const char usage[] =
    "usage: graphs WAY SIZE STEPS\n"
    "  loop, built, captured     two launches of the naive kernel in each step\n"
    "  changing-loop, changing   one, with new arguments in each step\n"
    "  chain, single             a graph of 200 short kernels, or of one\n";

constexpr int BLOCK = 256;
constexpr int CHAIN_LAUNCHES = 200;

/* In so many changing steps, one writes into the matrix's allocation, and the next reads there. */
constexpr int ALIAS_PERIOD = 16;

using step_function = std::function<void(int)>;

static cudaStream_t stream;

static cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    cudaGraphExec_t executable;
    app_require(cudaGraphInstantiate(&executable, graph), "instantiate a graph");
    return executable;
}

static step_function replays_of(cudaGraph_t graph)
{
    cudaGraphExec_t executable = instantiate(graph);
    app_require(cudaGraphDestroy(graph), "destroy a graph");
    return [=](int) { app_require(cudaGraphLaunch(executable, stream), "launch a graph"); };
}

static step_function capture(const step_function &step)
{
    cudaGraph_t graph;
    app_require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "begin a capture");
    step(0);
    app_require(cudaStreamEndCapture(stream, &graph), "end a capture");
    return replays_of(graph);
}

/* The late time is the mean of the last quarter, since tuning takes a while. */
static void run(const step_function &step, int steps, const device_array<float> &result)
{
    using clock = std::chrono::steady_clock;
    using microseconds = std::chrono::duration<double, std::micro>;
    int late_steps = (steps + 3) / 4;
    app_wait();
    clock::time_point start = clock::now(), late = start;
    for (int i = 0; i < steps; i++) {
        if (i == steps - late_steps)
            late = clock::now();
        step(i);
        app_require(cudaStreamSynchronize(stream), "run a step");
    }
    clock::time_point end = clock::now();
    printf("hash=%016llx step_us=%.3f late_us=%.3f\n", app_checksum(result.download()),
           microseconds(end - start).count() / steps,
           microseconds(end - late).count() / late_steps);
}

struct simulation {
    int size;
    device_array<float> coupling{app_random((size_t)size * (size + 1), 2)};
    device_array<float> even{app_random(size, 1, 0.5f)};
    device_array<float> odd{(size_t)size};
    float *next = nullptr, *state = nullptr;
    float time_step = 0x1p-6f;
    void *arguments[5] = {&next, &state, &coupling.data, &size, &time_step};

    cudaKernelNodeParams aim(int launch, bool changes)
    {
        auto input_of = [&](int at) {
            return changes && at % ALIAS_PERIOD == ALIAS_PERIOD - 1
                       ? coupling.data + (size_t)size * size
                       : (at % 2 ? odd : even).data;
        };
        state = input_of(launch);
        next = input_of(launch + 1);
        if (changes)
            time_step = (float)((1 << 20) + (hash_pair(launch, 3) >> 44)) * 0x1p-26f;
        return {(void *)advance, app_blocks(size, BLOCK), BLOCK, 0, arguments, nullptr};
    }

    void launch(int number, bool changes)
    {
        cudaKernelNodeParams kernel = aim(number, changes);
        app_require(
            cudaLaunchKernel(kernel.func, kernel.gridDim, kernel.blockDim, arguments, 0, stream),
            "launch");
    }

    cudaGraph_t build(int length, cudaGraphNode_t *last)
    {
        cudaGraph_t graph;
        app_require(cudaGraphCreate(&graph, 0), "create a graph");
        for (int i = 0; i < length; i++) {
            cudaKernelNodeParams kernel = aim(i, false);
            cudaGraphNode_t previous = *last;
            app_require(cudaGraphAddKernelNode(last, graph, &previous, i > 0, &kernel),
                        "add a node");
        }
        return graph;
    }

    step_function steps_of(const std::string &way)
    {
        cudaGraphNode_t node = nullptr;
        step_function pair = [this](int) {
            launch(0, false);
            launch(1, false);
        };
        if (way == "loop")
            return pair;
        if (way == "built")
            return replays_of(build(2, &node));
        if (way == "captured")
            return capture(pair);
        if (way == "changing-loop")
            return [this](int step) { launch(step, true); };
        if (way != "changing")
            return nullptr;
        cudaGraphExec_t executable = instantiate(build(1, &node));
        return [this, executable, node](int step) {
            cudaKernelNodeParams kernel = aim(step, true);
            app_require(cudaGraphExecKernelNodeSetParams(executable, node, &kernel), "set a node");
            app_require(cudaGraphLaunch(executable, stream), "launch a graph");
        };
    }
};

static void run_chain(int length, int size, int steps)
{
    device_array<float> even{app_random(size, 1, 0.5f)};
    device_array<float> odd{(size_t)size};
    step_function launches = [&](int) {
        for (int i = 0; i < length; i++)
            relax<<<app_blocks(size, BLOCK), BLOCK, 0, stream>>>(
                i % 2 ? even.data : odd.data, i % 2 ? odd.data : even.data, size);
    };
    run(capture(launches), steps, odd);
}

[[noreturn]] static void refuse()
{
    fputs(usage, stderr);
    exit(APP_EXIT_USAGE);
}

int main(int argc, char **argv)
{
    std::string way = argc == 4 ? argv[1] : "";
    bool is_chain = way == "chain" || way == "single";
    /* The naive kernel's index is an int. */
    int size = argc == 4 ? app_read_count(argv[2], is_chain ? 1 << 28 : 1 << 15) : 0;
    int steps = argc == 4 ? app_read_count(argv[3], 1 << 28) : 0;
    if (!size || !steps)
        refuse();
    app_require_gpu();
    app_require(cudaStreamCreate(&stream), "create a stream");
    if (is_chain) {
        run_chain(way == "chain" ? CHAIN_LAUNCHES : 1, size, steps);
        return EXIT_SUCCESS;
    }
    simulation loop{size};
    step_function step = loop.steps_of(way);
    if (!step)
        refuse();
    run(step, steps, loop.even);
    return EXIT_SUCCESS;
}
