/* Kernels that reach their rows through pointers in memory. A table has the output rows, and then
 * as many input rows. All have the same parameters. */
#include "common.cuh"

#define TABLE_PARAMETERS void *first, float **next, int rows, int length

struct arrays {
    long long tag;
    float *const *table;
};

__constant__ arrays constant_arrays;

/* With an input at its output's address, each round reads what the last one wrote. */
__device__ inline void add_rows(float *const *table, int rows, int length)
{
    int row = thread_index() / length, column = thread_index() % length;
    for (int round = 0; row < rows && round < 3; round++)
        table[row][column] += table[rows + row][column];
}

/* It leaves a table in `next`, unless that is null, in which inputs and outputs have changed
 * places.
 */
KERNEL rows_by_table(TABLE_PARAMETERS)
{
    float *const *table = (float *const *)first;
    favour_block();
    add_rows(table, rows, length);
    if (next && thread_index() < 2 * rows)
        next[thread_index()] = table[(thread_index() + rows) % (2 * rows)];
}

KERNEL rows_by_nested_tables(TABLE_PARAMETERS)
{
    favour_block();
    add_rows((*(const arrays *const *)first)->table, rows, length);
}

KERNEL rows_by_variable(TABLE_PARAMETERS)
{
    favour_block();
    add_rows(constant_arrays.table, rows, length);
}

KERNEL rows_by_distant_table(TABLE_PARAMETERS)
{
    favour_block();
    add_rows((float *const *)first + (1 << 15), rows, length);
}

/* These two can be recompiled. */
KERNEL rows_plainly(TABLE_PARAMETERS)
{
    add_rows((float *const *)first, rows, length);
}

KERNEL rows_assigned(TABLE_PARAMETERS)
{
    float *const *table = (float *const *)first;
    int row = thread_index() / length, column = thread_index() % length;
    if (row < rows)
        table[row][column] = 3 * table[rows + row][column];
}

KERNEL rows_assigned_by_half(TABLE_PARAMETERS)
{
    float *const *table = (float *const *)first;
    int row = thread_index() / length, column = thread_index() % length;
    if (row < rows / 2)
        table[row][column] = 3 * table[rows + row][column];
}
