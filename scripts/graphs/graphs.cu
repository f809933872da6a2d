/* The kernels of scripts/loop and scripts/chain, launched in several ways. bench_graphs.py times
 * it.
 */
#include "kernels/app.cuh"
#include "scripts/chain/relax.cu"
#include "scripts/loop/advance.cu"

#include <chrono>
#include <dlfcn.h>
#include <functional>

static const char usage[] =
    "usage: graphs WAY SIZE STEPS\n"
    "  loop, built, captured     two launches of the naive kernel in each step\n"
    "  changing-loop, changing   one, with new arguments in each step\n"
    "  chain                     a graph of 200 short kernels\n"
    "  chain-cost, single-cost   that, or one of them, with half of the replays past ktune\n";

constexpr int BLOCK = 256;
constexpr int CHAIN_LAUNCHES = 200;
constexpr int STEPS_IN_TURN = 25;

/* In so many changing steps, one writes into the matrix's allocation, and the next reads there. */
constexpr int ALIAS_PERIOD = 16;

using step_function = std::function<void(int)>;
using steady_clock = std::chrono::steady_clock;
using microseconds = std::chrono::duration<double, std::micro>;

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

static cudaGraph_t capture(const step_function &step)
{
    cudaGraph_t graph;
    app_require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "begin a capture");
    step(0);
    app_require(cudaStreamEndCapture(stream, &graph), "end a capture");
    return graph;
}

/* The late time is the mean of the last quarter, since tuning takes a while. */
static void run(const step_function &step, int steps, const device_array<float> &result)
{
    int late_steps = (steps + 3) / 4;
    app_wait();
    steady_clock::time_point late = steady_clock::now();
    for (int i = 0; i < steps; i++) {
        if (i == steps - late_steps)
            late = steady_clock::now();
        step(i);
        app_require(cudaStreamSynchronize(stream), "run a step");
    }
    steady_clock::time_point end = steady_clock::now();
    printf("hash=%016llx late_us=%.3f\n", app_checksum(result.download()),
           microseconds(end - late).count() / late_steps);
}

/* Two processes differ by more than ktune costs. So within one, replays through the function that
 * ktune's dlsym gives take turns with replays through the one that the C library's gives. */
static void run_in_turns(cudaGraph_t graph, int steps, const device_array<float> &result)
{
    using launch_function = cudaError_t (*)(cudaGraphExec_t, cudaStream_t);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    auto own_dlsym = (decltype(&dlsym))dlvsym(dlopen("libc.so.6", RTLD_NOW), "dlsym", "GLIBC_2.34");
    if (!driver || !own_dlsym)
        app_require(cudaErrorSharedObjectSymbolNotFound, "find the driver and glibc 2.34's dlsym");
    launch_function launches[] = {(launch_function)own_dlsym(driver, "cuGraphLaunch"),
                                  (launch_function)dlsym(driver, "cuGraphLaunch")};
    cudaGraphExec_t executable = instantiate(graph);
    app_require(cudaGraphUpload(executable, stream), "upload a graph");
    app_wait();
    microseconds spent[2] = {};
    int turns = 2 * app_blocks(steps, STEPS_IN_TURN);
    for (int turn = 0; turn < turns; turn++) {
        steady_clock::time_point start = steady_clock::now();
        for (int i = 0; i < STEPS_IN_TURN; i++) {
            app_require(launches[turn % 2](executable, stream), "launch a graph");
            app_require(cudaStreamSynchronize(stream), "run a step");
        }
        spent[turn % 2] += steady_clock::now() - start;
    }
    printf("hash=%016llx is_hooked=%d bare_us=%.3f cost=%.5f\n", app_checksum(result.download()),
           launches[0] != launches[1], spent[0].count() / (turns / 2 * STEPS_IN_TURN),
           spent[1] / spent[0] - 1);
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
            return replays_of(capture(pair));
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

static void run_chain(const std::string &way, int size, int steps)
{
    int length = way == "single-cost" ? 1 : CHAIN_LAUNCHES;
    device_array<float> even{app_random(size, 1, 0.5f)};
    device_array<float> odd{(size_t)size};
    step_function launches = [&](int) {
        for (int i = 0; i < length; i++)
            relax<<<app_blocks(size, BLOCK), BLOCK, 0, stream>>>(
                i % 2 ? even.data : odd.data, i % 2 ? odd.data : even.data, size);
    };
    if (way == "chain")
        run(replays_of(capture(launches)), steps, odd);
    else
        run_in_turns(capture(launches), steps, odd);
}

[[noreturn]] static void refuse()
{
    fputs(usage, stderr);
    exit(APP_EXIT_USAGE);
}

int main(int argc, char **argv)
{
    std::string way = argc == 4 ? argv[1] : "";
    bool is_chain = way == "chain" || way == "chain-cost" || way == "single-cost";
    /* The naive kernel's index is an int. */
    int size = argc == 4 ? app_read_count(argv[2], is_chain ? 1 << 28 : 1 << 15) : 0;
    int steps = argc == 4 ? app_read_count(argv[3], 1 << 28) : 0;
    if (!size || !steps)
        refuse();
    app_require_gpu();
    app_require(cudaStreamCreate(&stream), "create a stream");
    if (is_chain) {
        run_chain(way, size, steps);
        return EXIT_SUCCESS;
    }
    simulation loop{size};
    step_function step = loop.steps_of(way);
    if (!step)
        refuse();
    run(step, steps, loop.even);
    return EXIT_SUCCESS;
}
