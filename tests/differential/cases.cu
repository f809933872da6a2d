/* Hand-written kernels that are hard for the PTX compiler. All have the same parameters, and keep
 * to the rules in test_kernel.h.
 *
 * `first`, `second`, `sums`, `buffer0` and `*addresses` have a column for each thread. All but
 * `sums` may overlap each other. A launch has blocks of 128 threads, or of 16 by 4 with
 * TWO_DIMENSIONS. NEEDS_GPU marks a kernel whose host build would give other results. A case that
 * names a plan gets only that one, and the simulation runs what NVRTC makes of it. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define CASE(name, ...)                                                                            \
    extern "C" __global__ void name(unsigned *first, unsigned *second, const unsigned *input,      \
                                    const float *reals, float *sums, unsigned *zeros,              \
                                    unsigned *const *addresses, int nx, int ny, int pitch,         \
                                    int count, unsigned number)
#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))

/* The same buffers, through pointers from memory. */
#define VARIABLE_FROM_TABLE addresses[1]
#define FIRST_FROM_TABLE addresses[3]
#define SECOND_FROM_TABLE addresses[4]
#define INPUT_FROM_TABLE addresses[6]

__device__ unsigned buffer0[8 * 1096];
__constant__ unsigned buffer1[66];

/* No sum or product of a few of these is a NaN, whose bits would be free. */
static __device__ float finite(float value)
{
    return fabsf(value) < 100 ? value : 1;
}

CASE(vector_sum)
{
    if (X < nx)
        first[X] = second[X] + input[X] * number;
}

CASE(matrix_product, TWO_DIMENSIONS)
{
    if (X >= nx || Y >= ny)
        return;
    sums[Y * nx + X] = 0;
    for (int k = 0; k < count; k++)
        sums[Y * nx + X] += finite(reals[Y * count + k]) * finite(reals[k * nx + X]);
}

CASE(stencil, TWO_DIMENSIONS)
{
    int i = Y * nx + X;
    if (X > 0 && X < nx - 1 && Y > 0 && Y < ny - 1)
        first[i] = input[i - 1] + 2 * input[i + 1] + 3 * input[i - nx] + 4 * input[i + nx];
}

/* Numba's form of `for k in range(nx): sum += input[k + X] * input[k]`. */
CASE(counted_range)
{
    int value = 0, next = 1, left = nx - 1;
    first[X] = 0;
    for (int turn = 0; turn != nx; turn++) {
        long long own = value + 4LL * X, common = value;
        first[X] += input[own + (own >> 63 & pitch)] * input[common < 0 ? common + pitch : common];
        bool goes_on = left > 0;
        value = goes_on ? next : 0;
        next += goes_on;
        left -= goes_on;
    }
}

/* Some of these counters stop or turn round, most only near the loop's end, and some wrap. */
CASE(counters_that_seem_linear)
{
    unsigned sum = 0, rising = number, wrapping = 0xfffffff0U;
    int stopping = -3, falling = nx - 2;
#pragma unroll 1
    for (int k = 0; k < nx; k++) {
        stopping += stopping < nx - 6 ? 1 : 0;
        falling += falling > 0 ? -1 : 2;
        wrapping += k != nx ? 0x40000003U : count;
        rising += (unsigned)k < (unsigned)(count - 3) ? 5 : 7;
        long long wide = (long long)(int)wrapping * max(falling, count) + (stopping >> 1);
        sum = sum * input[X] + stopping + min(rising, wrapping) + (wide >> 29) + (wrapping >> 30);
    }
    first[X] = sum + falling;
}

/* The inner loop starts from values that are constant in only the first of the outer turns. */
CASE(counted_loop_in_a_loop)
{
    unsigned sum = 0;
    int carried = 1;
#pragma unroll 1
    for (int outer = 0; outer < count; outer++) {
        int fresh = X & 1 ? 2 : nx, same = 0;
#pragma unroll 1
        for (int k = 0; k < (nx & 7) + 2; k++) {
            same += same < pitch ? 3 : 1;
            carried += carried > 0 ? 1 : 2;
            fresh += fresh > 5 ? 1 : 2;
            sum = sum * input[X + k] + carried * same + fresh;
        }
    }
    first[X] = sum;
}

CASE(difference_of_products)
{
    float a = finite(reals[X]), b = finite(reals[X + 1]), c = finite(reals[X + 2]);
    sums[X] = a * b - c * a;
    for (int k = 1; k < count; k++)
        sums[k * pitch + X] = a * c + (k & number ? b * b : c);
}

/* The assembler would work these out more exactly than the GPU does. */
CASE(approximations_of_constants, NEEDS_GPU)
{
    for (int k = 0; k < count; k++)
        sums[k * pitch + X] =
            __fadd_rn(__fdividef(finite(reals[X]), nx + 2),
                      __fadd_rn(rsqrtf(nx + 6), __fadd_rn(__sinf(k + 1), __log2f(blockDim.x + 3))));
}

/* The block's size becomes a constant. A minimum in place of the choice would keep the -0. */
CASE(choice_against_constant_zero, NEEDS_GPU)
{
    float zero = (int)blockDim.x - 128, value = __fmul_rn(finite(reals[X]), 0);
    sums[X] = value < zero ? value : zero;
}

/* A saturation would give 0 for the NaN, and a scaled product would be rounded only once. */
CASE(clamp_and_scale_by_constants, NEEDS_GPU)
{
    float value = input[X] & 1 ? __uint_as_float(input[X] | 0x7fc00000) : finite(reals[X]);
    sums[X] = fmaxf(fminf(value, blockDim.x / 128), 0);
    sums[pitch + X] = finite(reals[X]) * 1e-40f * (blockDim.x / 32);
}

/* A reduction whose last steps rely on a warp's threads running together. Once the loop is
 * unrolled, the assembler may move a step's load ahead of the previous step's store. */
CASE(unsynchronised_warp, COOPERATES, NEEDS_GPU)
{
    __shared__ unsigned parts[1024];
    parts[threadIdx.x] = input[X];
    __syncthreads();
    for (unsigned half = blockDim.x / 8; half; half /= 2)
        if (threadIdx.x < half)
            parts[threadIdx.x] += parts[threadIdx.x + half];
    if (threadIdx.x == 0)
        first[X] = parts[0];
}

/* NVRTC's reduction of addresses would add the 4 twice, in what is left after the unrolled loop. */
CASE(remainder_of_a_nested_loop, "no_alias")
{
    long long i = X + (long long)(number & 1) + 4;
#pragma unroll 1
    for (int round = 0; round < count; round++)
        for (int k = 0; k < count; k++)
            sums[i] += __uint_as_float(input[k * pitch + i] & 0x3fffffff);
}

/* NVRTC's reduction of loops would stop after the first of the threads that start again. */
CASE(loop_from_the_thread_index, "constants no_alias block=16x1 merge=4x1 adjacent")
{
    size_t x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x >= (unsigned)(nx / 4 * 4 - 1))
        return;
    int three = blockDim.x / 42;
    for (int round = x % 4; round < three; round++)
        for (int k = 0; k < three; k++)
            first[x] += first[k * (unsigned)pitch + x];
    first[x] ^= input[x];
}

CASE(sum_in_place)
{
    for (int k = 0; k < count; k++)
        first[X] += second[k * pitch + X];
}

CASE(lock, COOPERATES)
{
    if (X >= 12)
        return;
    while (atomicCAS(zeros, 0, 1) != 0) {
    }
    __threadfence();
    *(volatile unsigned *)(zeros + 1) += input[X];
    __threadfence();
    atomicExch(zeros, 0);
}

/* Neither a fence nor a volatile access gives this lock away. */
CASE(lock_of_atomics_only, COOPERATES)
{
    if (X >= 12)
        return;
    while (atomicCAS(zeros, 0, 1) != 0) {
    }
    atomicAdd(zeros + 1, input[X]);
    atomicExch(zeros, 0);
}

CASE(wait_for_next_thread, COOPERATES)
{
    if (X >= 8)
        return;
    while (X < 7 && atomicCAS(zeros + X + 1, 1, 2) != 1) {
    }
    atomicExch(zeros + X, 1);
}

/* Only threads of one block are sure to run at the same time. */
CASE(wait_for_other_warp, COOPERATES)
{
    if (threadIdx.x == 127)
        atomicExch(zeros + blockIdx.x, number | 1);
    if (threadIdx.x == 0) {
        while (atomicCAS(zeros + blockIdx.x, number | 1, 0) == 0) {
        }
        first[X] = 1;
    }
}

CASE(last_block_sums, COOPERATES)
{
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        zeros[1 + blockIdx.x] = input[blockIdx.x];
        __threadfence();
        is_last = atomicInc(zeros, gridDim.x) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    if (is_last && threadIdx.x < gridDim.x)
        first[threadIdx.x] = zeros[1 + threadIdx.x];
}

CASE(pointers_in_shared_memory, COOPERATES)
{
    __shared__ unsigned *pointers[2];
    if (threadIdx.x < 2)
        pointers[threadIdx.x] = threadIdx.x ? first : second;
    __syncthreads();
    unsigned before = input[X];
    pointers[before & 1][X] = number;
    second[pitch + X] = before;
}

/* The pointer leaves through memory, and comes back without a trace of its origin. */
CASE(pointer_stored_and_loaded)
{
    unsigned before = first[X];
    second[4 * pitch + X] = (size_t)first;
    second[5 * pitch + X] = (size_t)first >> 32;
    const unsigned *halves = second + (count < 9 ? 4 : 0) * pitch + X;
    ((unsigned *)((size_t)halves[pitch] << 32 | halves[0]))[X] = number;
    first[X] += before;
}

CASE(pointer_from_memory)
{
    unsigned before = first[X];
    (*addresses)[X] += number;
    second[pitch + X] = first[X] * 3 + before;
}

CASE(read_through_pointer_from_memory)
{
    const unsigned *hidden = *addresses;
    for (int k = 0; k < count; k++)
        first[X] += hidden[X] + k;
}

CASE(sum_through_tables)
{
    if (X >= nx)
        return;
    for (int k = 0; k < count; k++)
        FIRST_FROM_TABLE[X] += SECOND_FROM_TABLE[k * pitch + X] * INPUT_FROM_TABLE[k];
}

/* The first four pointers lead to buffers that have columns, and differ in their alignment. */
CASE(table_with_a_row_for_each_thread, TWO_DIMENSIONS)
{
    unsigned *const rows[] = {*addresses, VARIABLE_FROM_TABLE, FIRST_FROM_TABLE, SECOND_FROM_TABLE};
    if (X < nx && Y < ny)
        rows[Y % 4][Y * nx + X] += addresses[3 + (Y + number) % 3][pitch + Y * nx + X];
}

CASE(neighbours_through_tables, "vectors block=64x1 merge=4x1 adjacent")
{
    (*addresses)[X] = INPUT_FROM_TABLE[X] + INPUT_FROM_TABLE[X + 1] + input[X];
}

CASE(adjacent_elements_through_tables, "no_alias vectors")
{
    const unsigned *from = INPUT_FROM_TABLE + 4 * X;
    first[X] = from[0] + 3 * from[1] + 5 * from[2] + 7 * from[3];
}

CASE(argument_read_through_table, "no_alias")
{
    for (int k = 0; k < count; k++)
        first[X] += FIRST_FROM_TABLE[X] + VARIABLE_FROM_TABLE[X] + k;
}

CASE(argument_written_through_table, "no_alias")
{
    unsigned before = second[X];
    SECOND_FROM_TABLE[X] += number | 1;
    first[pitch + X] = second[X] * 3 + before;
}

/* The address has an argument as a term, but lies in another allocation. */
CASE(place_carried_over_to_another_buffer, "no_alias")
{
    unsigned before = second[X];
    ptrdiff_t place = (char *)(first + X) - (char *)FIRST_FROM_TABLE;
    *(unsigned *)((char *)SECOND_FROM_TABLE + place) += number | 1;
    first[pitch + X] = second[X] * 3 + before;
}

CASE(place_from_the_lower_of_two_pointers, "no_alias")
{
    unsigned before = second[X];
    size_t start = min((size_t)FIRST_FROM_TABLE, (size_t)(FIRST_FROM_TABLE + zeros[0]));
    *(unsigned *)((size_t)SECOND_FROM_TABLE + ((size_t)(first + X) - start)) += number | 1;
    first[pitch + X] = second[X] * 3 + before;
}

CASE(place_from_a_pointer_in_halves, "no_alias")
{
    unsigned before = second[X];
    const unsigned *halves = (const unsigned *)&FIRST_FROM_TABLE;
    size_t start = ((size_t)halves[1] << 32) + halves[0];
    *(unsigned *)((size_t)SECOND_FROM_TABLE + ((size_t)(first + X) - start)) += number | 1;
    first[pitch + X] = second[X] * 3 + before;
}

CASE(variable_written_beside_argument)
{
    unsigned before = first[X];
    buffer0[X] += buffer1[X % 64];
    second[pitch + X] = first[X] * 3 + before;
}

CASE(variable_read_beside_argument)
{
    for (int k = 0; k < count; k++)
        first[X] += buffer0[X] + buffer1[k];
}

__device__ unsigned primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
__device__ const unsigned *initialised_pointer = buffer0 + 1;

CASE(initialised_variables)
{
    first[X] += 1;
    second[X] = primes[input[X] & 7] + initialised_pointer[X - 1] + "letters"[X & 7];
}

CASE(broadcast_through_global_memory, COOPERATES)
{
    unsigned *flag = first + blockIdx.x * blockDim.x, sum = 0;
    for (int k = 0; k < count; k++) {
        sum = 3 * sum + *flag;
        __syncthreads();
        if (threadIdx.x == 127 - k)
            *flag = sum + input[k];
        __syncthreads();
    }
    sums[X] = sum + *flag;
}

CASE(warp_exchange_through_global_memory, COOPERATES)
{
    unsigned *flag = first + (X & ~31), before = *flag;
    __syncwarp();
    if (X % 32 == 31)
        *flag = input[X];
    __syncwarp();
    sums[X] = before ^ *flag;
}

CASE(tile_transposition, TWO_DIMENSIONS, COOPERATES)
{
    __shared__ unsigned tile[4][16];
    tile[threadIdx.y][threadIdx.x] = X < nx && Y < ny ? input[Y * nx + X] : 0;
    __syncthreads();
    unsigned rank = threadIdx.y * 16 + threadIdx.x;
    first[Y * 64 + X] = tile[rank % 4][rank / 4];
}

CASE(return_before_barrier, COOPERATES)
{
    __shared__ unsigned tile[64];
    if (threadIdx.x >= 64)
        return;
    tile[threadIdx.x] = input[X];
    __syncthreads();
    first[X] = tile[63 - threadIdx.x];
}

/* All threads take the branch, but nothing proves it. Merged threads that took it one after another
 * would read what the later ones have not yet written. */
CASE(barrier_in_branch, COOPERATES)
{
    __shared__ unsigned tile[128];
    unsigned value = input[X];
    tile[threadIdx.x] = 0;
    if (zeros[threadIdx.x % 64] == 0) {
        tile[threadIdx.x] = value;
        __syncthreads();
        value += tile[127 - threadIdx.x];
    }
    first[X] = value;
}

CASE(shuffle_in_part_of_warp, COOPERATES)
{
    unsigned value = input[X], mask = __ballot_sync(~0U, value & 1);
    if (value & 1)
        first[X] = __shfl_sync(mask, value, __ffs(mask) - 1);
}

/* Threads that differ only in y do the same, and each must do it. */
CASE(unused_dimension, TWO_DIMENSIONS)
{
    atomicAdd(zeros + X, input[X] | 1);
}

CASE(one_thread_of_each_block)
{
    if (threadIdx.x == 5)
        first[blockIdx.x] += gridDim.x * 1000 + blockDim.x;
}

CASE(index_that_wraps)
{
    unsigned wrapped = X + 0xfffffffeU;
    first[X] = input[wrapped % 1024] + input[(unsigned char)(X + number)] +
               (input + 2)[(int)wrapped] + (wrapped < 100 ? input[wrapped] : 0);
}

/* A joined load of all four would run beyond the threads that exist, and so would the store. */
CASE(bytes_with_ragged_edge)
{
    if (X < nx)
        ((unsigned char *)sums)[X] = ((const unsigned char *)input)[X + count] >> 2;
}

CASE(prints)
{
    if (X % 100 == 3 && X < nx)
        printf("%d of %u: %#x %s %.3f %llu\n", X, blockIdx.x, input[X], "text", finite(reals[X]),
               (unsigned long long)number << 20);
    first[X] = 1;
}

CASE(trap_not_taken)
{
    if (count > 6 || pitch < nx)
        __trap();
    first[X] = input[X];
}

static __device__ __noinline__ unsigned recurse(unsigned *cell, unsigned value, int depth)
{
    if (depth <= 0)
        return *cell += value;
    unsigned local = value ^ depth;
    return recurse(depth & 1 ? &local : cell, value * 3, depth - 1) * 5 + local;
}

CASE(recursion)
{
    unsigned before = second[X], result = recurse(first + X, input[X], count);
    second[X] += before * result;
}

CASE(half_types)
{
    __half a = __float2half(finite(reals[X])), b = __float2half(finite(reals[X + 1]));
    __half2 pair = __hadd2(__floats2half2_rn(a, 2), __floats2half2_rn(b, a));
    first[X] = __half_as_ushort(__hmul(a, b)) + __bfloat16_as_ushort(__float2bfloat16(b));
    sums[X] = __half22float2(pair).x + __half22float2(pair).y;
}

CASE(mathematics, NEEDS_GPU)
{
    float a = finite(reals[X]);
    sums[X] = sinf(a * 1e6f) + expf(a / 16) + __logf(fabsf(a) + 1) + rsqrtf(a * a + 1);
    sums[pitch + X] = pow(fabs(a) + 0.5, 1.7) + cos(a * 1e10) + erf(a) + tanhf(a);
}

/* The simulation does not list these among a module's variables. */
__device__ const unsigned squares[] = {0, 1, 4, 9, 16, 25, 36, 49};
static __constant__ short cubes[] = {0, 1, 8, 27, 64, 125, 216, 343};

CASE(variables_without_linkage, NEEDS_GPU)
{
    static const unsigned char digits[] = {3, 1, 4, 1, 5, 9, 2, 6};
    first[X] = squares[input[X] & 7] + cubes[X & 7] + digits[number & 7];
}

#ifndef KTUNE_SIM
CASE(lane_registers, NEEDS_GPU)
{
    unsigned lane, lower;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lower));
    first[X] = lane + lower;
}

CASE(inline_ptx, NEEDS_GPU)
{
    unsigned before = second[X], low, high;
    asm("add.cc.u32 %0, %2, %3; addc.u32 %1, %2, 0;"
        : "=&r"(low), "=r"(high)
        : "r"(input[X]), "r"(number));
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p st.u32 [%0], %2; }" ::"l"(first + X),
                 "r"(low & 3), "r"(high)
                 : "memory");
    second[X] += before + low;
}

CASE(warp_reductions, NEEDS_GPU, COOPERATES)
{
    first[X] = __reduce_add_sync(~0U, input[X]) + __match_any_sync(~0U, input[X] & 3);
}

CASE(asynchronous_copy, NEEDS_GPU, COOPERATES)
{
    __shared__ unsigned tile[128];
    unsigned target = __cvta_generic_to_shared(tile + threadIdx.x);
    first[X] += number;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(target),
                 "l"(__cvta_generic_to_global(second + X))
                 : "memory");
    __syncthreads();
    first[X] = tile[threadIdx.x ^ 33];
}

CASE(assertion_that_holds, NEEDS_GPU)
{
    assert(count <= 6 && X < pitch);
    first[X] = __isGlobal(second) + input[X];
}
#endif
