/* Steps that add a matrix's column sums to a vector. The numbers are rounded, and the first
 * column's cancel. */
#include "tests/preload/app/app.h"

#include <math.h>

#define ROWS 64
#define COLS 128

/* Of the largest sum. */
#define MOST_ERROR 1e-4

struct columns {
    CUdeviceptr sums; /* It has one element more, which no kernel touches. */
    CUdeviceptr x;
    double exact[COLS];
};

static struct columns columns_new(double scale)
{
    float x[ROWS][COLS];
    struct columns columns = {.sums = memory_new(COLS + 1, (struct ramp){0, 0}),
                              .x = memory_new(ROWS * COLS, (struct ramp){0, 0})};
    for (int row = 0; row < ROWS; row++) {
        for (int col = 0; col < COLS; col++) {
            bool cancels = row == ROWS - 1 && col == 0;
            x[row][col] = (float)(cancels ? -columns.exact[0] : scale * sin(row * row + col));
            columns.exact[col] += x[row][col];
        }
    }
    memory_write(columns.x, x, sizeof x);
    return columns;
}

static void columns_launch(struct columns *columns, CUstream stream)
{
    int rows = ROWS;
    int cols = COLS;
    const char *name = app.kernel ? app.kernel : "columns";
    app_check(launch_try(
                  name, stream, COLS, (void *[]){&columns->sums, &columns->x, &rows, &cols},
                  (size_t[]){sizeof columns->sums, sizeof columns->x, sizeof rows, sizeof cols, 0}),
              name);
}

static void columns_expect(const struct columns *columns, int times)
{
    float sums[COLS];
    memory_read(sums, columns->sums, sizeof sums);
    double largest = 0;
    for (int col = 0; col < COLS; col++)
        largest = fmax(largest, fabs(times * columns->exact[col]));
    for (int col = 0; col < COLS; col++)
        if (!(fabs(sums[col] - times * columns->exact[col]) <= MOST_ERROR * largest))
            errx(1, "sum %d is %g and should be %g", col, sums[col], times * columns->exact[col]);
}

/* The argument is the size of the numbers. */
static void sum_columns(const char *argument)
{
    struct columns columns = columns_new(*argument ? strtod(argument, NULL) : 1);
    columns_launch(&columns, app.stream);
    columns_expect(&columns, 1);
}

const struct step column_steps[] = {
    {"columns", sum_columns},
    {0},
};
