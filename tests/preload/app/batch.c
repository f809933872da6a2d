/* Steps for the kernels of tables.cu, whose rows each have an allocation of their own. */
#include "tests/preload/app/app.h"

#include <stdint.h>
#include <unistd.h>

#define PAUSE_US 1000

/* In words, as in tables.cu. */
#define DISTANT_TABLE (1 << 15)

/* Words that follow a table's pointers. */
#define SPARE_WORDS 256

enum side {
    OUTPUTS,
    INPUTS,
    SIDES,
};

struct rows {
    CUdeviceptr *pointers;
    struct ramp ramps[SIDES];
};

static struct {
    int count; /* Of outputs. */
    struct rows rows;
    struct rows others; /* If there are any, the two take turns. */
    CUdeviceptr table;
    CUdeviceptr next; /* If set, the kernel writes the next launch's table there. */
    CUdeviceptr first;
    enum side written;
} batch;

static int row_length(void)
{
    return app.n / batch.count;
}

static size_t table_bytes(void)
{
    return SIDES * (size_t)batch.count * sizeof(CUdeviceptr);
}

static bool is_kernel(const char *part)
{
    return app.kernel && strstr(app.kernel, part);
}

static CUdeviceptr new_words(const uint64_t *words, size_t count)
{
    CUdeviceptr address;
    CUDA(cuMemAlloc, &address, count * sizeof *words);
    memory_write(address, words, count * sizeof *words);
    return address;
}

static CUdeviceptr new_zeros(size_t bytes)
{
    CUdeviceptr address;
    CUDA(cuMemAlloc, &address, bytes);
    CUDA(cuMemsetD32Async, address, 0, bytes / sizeof(int), app.stream);
    return address;
}

static void write_table(void)
{
    memory_write(batch.table, batch.rows.pointers, table_bytes());
}

static void allocate_rows(struct rows *rows)
{
    free(rows->pointers);
    *rows = (struct rows){malloc(table_bytes()), {{0, 1}, {1, 0}}};
    if (!rows->pointers)
        err(1, "malloc");
    for (int i = 0; i < SIDES * batch.count; i++)
        rows->pointers[i] = memory_new(row_length(), rows->ramps[i / batch.count]);
}

/* So many outputs and inputs, laid out for the kernel that has been chosen. */
static void begin(const char *count)
{
    batch.count = app_number(count, 4);
    allocate_rows(&batch.rows);
    size_t skipped = is_kernel("distant") ? DISTANT_TABLE * sizeof(uint64_t) : 0;
    batch.first = new_zeros(skipped + table_bytes() + SPARE_WORDS * sizeof(uint64_t));
    batch.table = batch.first + skipped;
    write_table();
    uint64_t arrays[] = {12345, batch.table};
    if (is_kernel("nested"))
        batch.first = new_words(&(uint64_t){new_words(arrays, 2)}, 1);
    if (is_kernel("variable")) {
        CUdeviceptr variable;
        context_function(app.kernel);
        CUDA(cuModuleGetGlobal, &variable, NULL, app.module, "constant_arrays");
        memory_write(variable, arrays, sizeof arrays);
        batch.first = 0;
    }
}

static void check(const struct rows *rows)
{
    for (int i = 0; rows->pointers && i < SIDES * batch.count; i++)
        memory_expect(rows->pointers[i], row_length(), rows->ramps[i / batch.count], 0);
}

static void launch_table(void)
{
    int length = row_length();
    launch("rows_by_table", (void *[]){&batch.first, &batch.next, &batch.count, &length},
           (size_t[]){8, 8, 4, 4, 0});
}

static void launch_once(void)
{
    launch_table();
    struct ramp *output = &batch.rows.ramps[batch.written];
    struct ramp input = batch.rows.ramps[!batch.written];
    if (is_kernel("assigned"))
        *output = (struct ramp){0};
    *output = (struct ramp){output->start + 3 * input.start, output->slope + 3 * input.slope};
    if (batch.next) {
        batch.first = batch.next;
        batch.next = batch.table;
        batch.table = batch.first;
        batch.written = !batch.written;
    }
    if (batch.others.pointers) {
        struct rows used = batch.rows;
        batch.rows = batch.others;
        batch.others = used;
        write_table();
    }
}

static void run(const char *count)
{
    for (int i = 0; i < app_number(count, 1); i++)
        launch_once();
    check(&batch.rows);
    check(&batch.others);
}

static void run_until_logged(const char *part)
{
    do {
        usleep(PAUSE_US);
        launch_once();
        CUDA(cuStreamSynchronize, app.stream);
    } while (!loop_is_logged(part));
    run("1");
}

/* The table gets new rows before each launch. */
static void renew_until_logged(const char *part)
{
    do {
        usleep(10 * PAUSE_US);
        allocate_rows(&batch.rows);
        write_table();
        run("1");
    } while (!loop_is_logged(part));
}

/* One launch on new rows, each of which is its own input. */
static void run_aliased(const char *argument)
{
    (void)argument;
    allocate_rows(&batch.rows);
    write_table();
    memory_write(batch.table + table_bytes() / SIDES, batch.rows.pointers, table_bytes() / SIDES);
    launch_table();
    batch.rows.ramps[OUTPUTS].slope *= 8;
    check(&batch.rows);
    write_table();
}

static void replay(const char *count)
{
    CUgraph graph;
    CUgraphExec executable;
    context_function("rows_by_table");
    CUDA(cuStreamBeginCapture, app.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch_table();
    CUDA(cuStreamEndCapture, app.stream, &graph);
    CUDA(cuGraphInstantiateWithFlags, &executable, graph, 0);
    for (int i = 0; i < app_number(count, 1); i++) {
        CUDA(cuGraphLaunch, executable, app.stream);
        batch.rows.ramps[OUTPUTS].start += 3;
    }
    check(&batch.rows);
    CUDA(cuGraphExecDestroy, executable);
    CUDA(cuGraphDestroy, graph);
}

static void take_turns(const char *argument)
{
    (void)argument;
    allocate_rows(&batch.others);
}

static void let_kernel_write_tables(const char *argument)
{
    (void)argument;
    batch.next = new_zeros(table_bytes());
}

/* Behind the table's pointers come words that no kernel follows: pairs of integers, an address on
 * the host, and pointers to memory that is freed, pinned, and of so many MiB. */
static void add_unused_words(const char *mib)
{
    uint64_t words[SPARE_WORDS] = {(uintptr_t)&batch, (uintptr_t)memory_new_pinned()};
    CUdeviceptr large, freed, pooled;
    CUDA(cuMemAlloc, &large, (size_t)app_number(mib, 1) << 20);
    CUDA(cuMemAlloc, &freed, 4 * CHUNK_BYTES);
    CUDA(cuMemAllocAsync, &pooled, 4 * CHUNK_BYTES, app.stream);
    CUDA(cuMemFree, freed);
    CUDA(cuMemFreeAsync, pooled, app.stream);
    memcpy(words + 2, (uint64_t[]){large, freed, pooled}, 3 * sizeof *words);
    for (uint64_t i = 5; i < SPARE_WORDS; i++)
        words[i] = i << 39 | i;
    memory_write(batch.table + table_bytes(), words, sizeof words);
}

const struct step batch_steps[] = {
    {"table", begin},
    {"batch", run},
    {"batch-until", run_until_logged},
    {"renew-until", renew_until_logged},
    {"batch-aliased", run_aliased},
    {"batch-replays", replay},
    {"rows-take-turns", take_turns},
    {"kernel-writes-tables", let_kernel_write_tables},
    {"unused-words", add_unused_words},
    {0},
};
