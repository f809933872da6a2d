/* A loop of a naive kernel whose time step changes at each launch. bench_auto.py times it, and the
 * tests of background tuning in tests/gpu compare its results. */
#include "advance.cu"
#include "kernels/app.cuh"

#include <chrono>
#include <unistd.h>

static const char usage[] =
    "usage: loop [-n STEPS] [-s SIZE] [-b BLOCK] [-a] [-t] [-w FILE]\n"
    "  -b  changes the key, but not the result\n"
    "  -a  does not wait for the GPU between steps\n"
    "  -t  prints each step's time on the host\n"
    "  -w  runs the same steps again and again, until a round has begun without FILE\n";

/* The kernel's index is an int. */
constexpr int MAX_SIZE = 1 << 15;

struct plan {
    int steps = 1000;
    int size = 4096;
    int block = 256;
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
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > most)
        refuse();
    return (int)count;
}

static plan read_plan(int argc, char **argv)
{
    plan given;
    for (int flag; (flag = getopt(argc, argv, "n:s:b:atw:")) != -1;) {
        if (flag == 'n')
            given.steps = read_count(optarg, 100000000);
        else if (flag == 's')
            given.size = read_count(optarg, MAX_SIZE);
        else if (flag == 'b')
            given.block = read_count(optarg, 1024);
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

struct simulation {
    const plan given;
    const std::vector<float> start = app_random(given.size, 1, 0.5f);
    device_array<float> coupling{app_random((size_t)given.size * given.size, 2)};
    device_array<float> even{start};
    device_array<float> odd{start};

    /* A step begins where the last one ended, so their times add up to the loop's. */
    void run_round()
    {
        even.upload(start);
        device_array<float> *state = &even, *next = &odd;
        std::vector<double> marks(given.steps + 1);
        marks[0] = now_us();
        for (int step = 0; step < given.steps; step++) {
            advance<<<app_blocks(given.size, given.block), given.block>>>(
                next->data, state->data, coupling.data, given.size, time_step(step));
            if (given.waits)
                app_wait();
            std::swap(state, next);
            marks[step + 1] = now_us();
        }
        app_wait();
        double loop_us = now_us() - marks[0];

        printf("hash=%016llx loop_us=%.1f", app_checksum(state->download()), loop_us);
        for (int step = 0; given.prints_steps && step < given.steps; step++)
            printf("%s%.1f", step ? "," : " steps_us=", marks[step + 1] - marks[step]);
        printf("\n");
        fflush(stdout);
    }
};

int main(int argc, char **argv)
{
    plan given = read_plan(argc, argv);
    app_require_gpu();
    simulation loop{given};
    for (bool repeats = true; repeats;) {
        repeats = given.repeat_while && access(given.repeat_while, F_OK) == 0;
        loop.run_round();
    }
    return EXIT_SUCCESS;
}
