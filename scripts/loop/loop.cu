/* A loop of a naive kernel whose time step changes at each launch. bench_auto.py times it, and the
 * tests of background tuning in tests/gpu compare its results. */
#include "advance.cu"
#include "kernels/app.cuh"

#include <chrono>
#include <deque>
#include <unistd.h>

static const char usage[] =
    "usage: loop [-n STEPS] [-s SIZE] [-b BLOCK | -m MATRICES] [-a] [-t] [-w FILE]\n"
    "  -b  changes the key, but not the result\n"
    "  -m  has a batch of so many matrices as the state, each in an allocation of its own\n"
    "  -a  does not wait for the GPU between steps\n"
    "  -t  prints each step's time on the host\n"
    "  -w  runs the same steps again and again, until a round has begun without FILE\n";

/* The kernel's index is an int. */
constexpr int MAX_SIZE = 1 << 15;

struct plan {
    int steps = 1000;
    int size = 4096;
    int block = 256;
    int matrices = 0;
    bool waits = true;
    bool prints_steps = false;
    const char *repeat_while = nullptr;
};

[[noreturn]] static void refuse()
{
    fputs(usage, stderr);
    exit(APP_EXIT_USAGE);
}

static int read_count(const char *text, int most)
{
    int count = app_read_count(text, most);
    if (!count)
        refuse();
    return count;
}

static plan read_plan(int argc, char **argv)
{
    plan given;
    for (int flag; (flag = getopt(argc, argv, "n:s:b:m:atw:")) != -1;) {
        if (flag == 'n')
            given.steps = read_count(optarg, 100000000);
        else if (flag == 's')
            given.size = read_count(optarg, MAX_SIZE);
        else if (flag == 'b')
            given.block = read_count(optarg, 1024);
        else if (flag == 'm')
            given.matrices = read_count(optarg, 65535);
        else if (flag == 'a')
            given.waits = false;
        else if (flag == 't')
            given.prints_steps = true;
        else if (flag == 'w')
            given.repeat_while = optarg;
        else
            refuse();
    }
    if (optind != argc)
        refuse();
    return given;
}

static double now_us()
{
    auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::micro>(now).count();
}

/* From 2^-6 to 2^-5. */
static float time_step(int step)
{
    return (float)((1 << 20) + (hash_pair(step, 3) >> 44)) * 0x1p-26f;
}

/* A simulation's even steps read `states[0]`, and its odd ones `states[1]`. */
struct vector_simulation {
    const plan given;
    const std::vector<float> start = app_random(given.size, 1, 0.5f);
    device_array<float> coupling{app_random((size_t)given.size * given.size, 2)};
    device_array<float> states[2]{device_array<float>{start}, device_array<float>{start}};

    void reset()
    {
        states[0].upload(start);
    }

    void launch(int step)
    {
        advance<<<app_blocks(given.size, given.block), given.block>>>(
            states[1 - step % 2].data, states[step % 2].data, coupling.data, given.size,
            time_step(step));
    }

    std::vector<float> result() const
    {
        return states[given.steps % 2].download();
    }
};

struct matrix_batch {
    const int seed;
    std::deque<device_array<float>> matrices;
    device_array<float *> table;

    matrix_batch(const plan &given, int first_seed) : seed(first_seed), table(given.matrices)
    {
        std::vector<float *> pointers;
        for (int i = 0; i < given.matrices; i++) {
            matrices.emplace_back((size_t)given.size * given.size);
            pointers.push_back(matrices.back().data);
        }
        table.upload(pointers);
    }

    void fill()
    {
        int number = seed;
        for (device_array<float> &matrix : matrices)
            matrix.upload(app_random(matrix.count, number++, 0.5f));
    }
};

struct batch_simulation {
    const plan given;
    matrix_batch coupling{given, 1};
    matrix_batch states[2]{{given, 1 + given.matrices}, {given, 0}};

    void reset()
    {
        coupling.fill();
        states[0].fill();
    }

    void launch(int step)
    {
        unsigned blocks = app_blocks(given.size, 16);
        advance_batch<<<dim3(blocks, blocks, given.matrices), dim3(16, 16)>>>(
            states[1 - step % 2].table.data, states[step % 2].table.data, coupling.table.data,
            given.size, time_step(step));
    }

    std::vector<float> result() const
    {
        std::vector<float> values;
        for (const device_array<float> &matrix : states[given.steps % 2].matrices)
            for (float value : matrix.download())
                values.push_back(value);
        return values;
    }
};

/* A step begins where the last one ended, so their times add up to the loop's. */
template <typename Simulation> static void run_round(Simulation &loop)
{
    const plan &given = loop.given;
    loop.reset();
    std::vector<double> marks(given.steps + 1);
    marks[0] = now_us();
    for (int step = 0; step < given.steps; step++) {
        loop.launch(step);
        if (given.waits)
            app_wait();
        marks[step + 1] = now_us();
    }
    app_wait();
    double loop_us = now_us() - marks[0];

    printf("hash=%016llx loop_us=%.1f", app_checksum(loop.result()), loop_us);
    for (int step = 0; given.prints_steps && step < given.steps; step++)
        printf("%s%.1f", step ? "," : " steps_us=", marks[step + 1] - marks[step]);
    printf("\n");
    fflush(stdout);
}

template <typename Simulation> static void run(const plan &given)
{
    Simulation loop{given};
    for (bool repeats = true; repeats;) {
        repeats = given.repeat_while && access(given.repeat_while, F_OK) == 0;
        run_round(loop);
    }
}

int main(int argc, char **argv)
{
    plan given = read_plan(argc, argv);
    app_require_gpu();
    (given.matrices ? run<batch_simulation> : run<vector_simulation>)(given);
    return EXIT_SUCCESS;
}
