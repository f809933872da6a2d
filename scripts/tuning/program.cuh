/* What the tuning benchmarks' programs share: arguments, random inputs and the host's clock. */
#ifndef KTUNE_SCRIPTS_TUNING_PROGRAM_CUH
#define KTUNE_SCRIPTS_TUNING_PROGRAM_CUH

#include "kernels.cu"
#include "kernels/app.cuh"

#include <atomic>
#include <chrono>
#include <thread>

constexpr unsigned THREADS = 256;

/* A word, and positive numbers after it. The word is empty if the arguments are anything else. */
struct command {
    std::string word;
    std::vector<long long> numbers;

    command(int argc, char **argv) : word(argc > 1 ? argv[1] : "")
    {
        for (int index = 2; index < argc; index++) {
            char *end;
            numbers.push_back(strtoll(argv[index], &end, 10));
            if (*end || numbers.back() <= 0)
                word.clear();
        }
    }
};

struct random_array : device_array<float> {
    explicit random_array(size_t elements) : device_array<float>(elements)
    {
        fill_random<<<app_blocks(elements, THREADS), THREADS>>>(data, elements);
        app_wait();
    }
};

struct stopwatch {
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

    double seconds() const
    {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
};

inline void pause_briefly()
{
    std::this_thread::sleep_for(std::chrono::microseconds(500));
}

#endif
