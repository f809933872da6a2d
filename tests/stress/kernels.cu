/* The application's kernel and, with -DVARIANT, two rivals: the faster one is wrong. All are slow
 * by the simulated clock, so that a tuning takes few samples and few driver calls. With -DBRISK
 * they are not, since a slow kernel's audit is a long time in coming. */

#ifdef BRISK
constexpr unsigned long long UNIT_NS = 2000;
#else
constexpr unsigned long long UNIT_NS = 1000000;
#endif

__device__ inline void add_and_mark(float *x, int *seen, float amount, int mark, int units)
{
    sim_spend(units * UNIT_NS);
    x[threadIdx.x] += amount;
    *seen = mark;
}

#ifndef VARIANT
extern "C" __global__ void advance(float *x, int *seen, int tag)
{
    add_and_mark(x, seen, 1, 1, 900);
}
#else
extern "C" __global__ void advance_right(float *x, int *seen, int tag)
{
    add_and_mark(x, seen, 1, 2, 300);
}

extern "C" __global__ void advance_wrong(float *x, int *seen, int tag)
{
    add_and_mark(x, seen, threadIdx.x == 7 ? 2 : 1, 3, 100);
}
#endif
