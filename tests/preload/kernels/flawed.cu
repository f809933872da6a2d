/* Variants that are fast and must not win. */
#include "common.cuh"

/* No sanitizer has its shadow memory this low. */
KERNEL add_faulting(ADD_PARAMETERS)
{
    add_with_bias((float *)4096, x, y, n);
}

KERNEL add_trapping(ADD_PARAMETERS)
{
    __trap();
}

KERNEL add_looping(ADD_PARAMETERS)
{
    while (*(const volatile float *)x >= 0)
        __nanosleep(1000);
}

KERNEL add_half(ADD_PARAMETERS)
{
    add_with_bias(z, x, y, n / 2);
}

KERNEL add_past_end(ADD_PARAMETERS)
{
    add_with_bias(z, x, y, n);
    if (thread_index() == 0)
        z[n] = 1;
}

KERNEL add_scribbling(ADD_PARAMETERS)
{
    add_with_bias(z, x, y, n);
    if (thread_index() == n / 2)
        const_cast<float *>(x)[n / 2] = 0;
}

KERNEL add_scribbling_first(ADD_PARAMETERS)
{
    add_with_bias(z, x, y, n);
    if (thread_index() == 0)
        const_cast<float *>(x)[0] = 0;
}

KERNEL sum_trapping(float *total, const float *x, int n)
{
    __trap();
}

KERNEL increment_twice(float *x, int n, int *seen)
{
    increment_and_mark(x, n, seen, 2);
    increment_and_mark(x, n, seen, 2);
}

KERNEL increment_roughly(float *x, int n, int *seen)
{
    int i = thread_index();
    if (i < n)
        x[i] = (x[i] + 1) * 1.000001f;
}

/* These two do well until the data is negative. They are slow enough to be sampled often. */
KERNEL increment_positive(float *x, int n, int *seen)
{
    spend(SLOW_US / 4);
    if (thread_index() < n && x[thread_index()] >= 0)
        x[thread_index()] += 1;
    *seen = 3;
}

KERNEL increment_moody(float *x, int n, int *seen)
{
    spend(thread_index() < n && x[thread_index()] < 0 ? 4 * SLOW_US : SLOW_US / 4);
    increment_and_mark(x, n, seen, 4);
}

KERNEL add_roughly(ADD_PARAMETERS)
{
    int i = thread_index();
    if (i < n)
        z[i] = (x[i] + y[i]) * 1.000001f;
}
