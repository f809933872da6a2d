/* The numbers from which an application makes random launches. */
#ifndef KTUNE_TESTS_RANDOM_CUH
#define KTUNE_TESTS_RANDOM_CUH

#include <random>

inline std::mt19937 generator;

inline int between(int least, int most)
{
    return least + generator() % (most - least + 1);
}

#endif
