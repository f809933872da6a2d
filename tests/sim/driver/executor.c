#include "tests/sim/driver/executor.h"

#include "tests/sim/driver/barrier.h"
#include "tests/sim/driver/cost.h"
#include "tests/sim/driver/device.h"
#include "tests/sim/driver/fault.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    /* After so many rounds in a row in which a thread slept, the kernel is taken to be polling. */
    PATIENT_ROUNDS = 20000,
    NAP_US = 50,
};

struct run {
    struct sim_executor *executor;
    const struct sim_grid *grid;
    const char *arguments;
    /* One block runs at a time, unless the launch is cooperative. */
    size_t resident_blocks, block_threads;
    uint64_t sm_busy_ns[SIM_SM_COUNT];
};

static _Thread_local struct sim_thread *running_thread;
static _Thread_local struct sim_fiber_stack *running_stack;
static _Thread_local size_t running_stack_limit;

struct sim_thread *sim_self(void)
{
    return running_thread;
}

void sim_yield(void)
{
    sim_fiber_yield(running_stack);
}

void sim_need_stack(size_t bytes)
{
    if (bytes <= running_stack_limit)
        return;
    running_thread->state = SIM_TRAPPED;
    sim_yield();
}

size_t sim_index_volume(struct sim_index size)
{
    return (size_t)size.x * size.y * size.z;
}

static struct sim_index index_at(size_t rank, struct sim_index size)
{
    return (struct sim_index){(unsigned)(rank % size.x), (unsigned)(rank / size.x % size.y),
                              (unsigned)(rank / size.x / size.y)};
}

void sim_executor_free(struct sim_executor *executor)
{
    for (size_t i = 0; executor->fibers && i < executor->thread_capacity; i++)
        free(executor->fibers[i].frames);
    free(executor->fibers);
    free(executor->threads);
    free(executor->blocks);
    if (executor->shared)
        munmap(executor->shared, executor->shared_capacity);
    sim_fiber_stack_free(&executor->stack);
    *executor = (struct sim_executor){0};
}

static bool make_room(struct sim_executor *executor, size_t threads, size_t blocks, size_t shared)
{
    if (threads <= executor->thread_capacity && blocks <= executor->block_capacity &&
        shared <= executor->shared_capacity)
        return true;
    threads = MAX(threads, SIM_MAX_BLOCK_THREADS);
    shared = MAX(shared, SIM_DEFAULT_SHARED);
    sim_executor_free(executor);
    char *mapping = mmap(NULL, shared, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *executor = (struct sim_executor){
        .threads = calloc(threads, sizeof *executor->threads),
        .fibers = calloc(threads, sizeof *executor->fibers),
        .blocks = calloc(blocks, sizeof *executor->blocks),
        .shared = mapping == MAP_FAILED ? NULL : mapping,
        .thread_capacity = threads,
        .block_capacity = blocks,
        .shared_capacity = shared,
    };
    if (executor->threads && executor->fibers && executor->blocks && executor->shared &&
        sim_fiber_stack_new(&executor->stack))
        return true;
    sim_executor_free(executor);
    return false;
}

static void seat_threads(const struct run *run)
{
    const struct sim_grid *grid = run->grid;
    struct sim_thread *thread = run->executor->threads;
    for (size_t i = 0; i < run->resident_blocks; i++) {
        struct sim_block *block = &run->executor->blocks[i];
        *block = (struct sim_block){.size = grid->block_size,
                                    .grid = grid->size,
                                    .shared = run->executor->shared + i * grid->shared_size};
        for (size_t rank = 0; rank < run->block_threads; rank++)
            *thread++ = (struct sim_thread){.index = index_at(rank, grid->block_size),
                                            .block = block,
                                            .lane = rank % SIM_WARP_SIZE};
    }
}

static void take_turn(const struct run *run, struct sim_thread *thread, struct sim_fiber *fiber)
{
    running_thread = thread;
    enum sim_fiber_outcome outcome =
        thread->state == SIM_FRESH
            ? sim_fiber_start(running_stack, fiber, run->grid->invoke, run->arguments)
            : sim_fiber_resume(running_stack, fiber);
    if (outcome != SIM_FIBER_YIELDED)
        thread->state = outcome == SIM_FIBER_RETURNED ? SIM_DONE : SIM_TRAPPED;
}

static CUresult run_resident_blocks(const struct run *run)
{
    struct sim_thread *threads = run->executor->threads;
    size_t count = run->resident_blocks * run->block_threads, unfinished = count;
    for (size_t sleepy_rounds = 0;;) {
        bool slept = false;
        for (size_t i = 0; i < count; i++) {
            if (threads[i].state != SIM_FRESH && threads[i].state != SIM_READY)
                continue;
            take_turn(run, &threads[i], &run->executor->fibers[i]);
            if (threads[i].state == SIM_TRAPPED)
                return CUDA_ERROR_LAUNCH_FAILED;
            unfinished -= threads[i].state == SIM_DONE;
            slept |= threads[i].state == SIM_READY;
        }
        if (!unfinished)
            return CUDA_SUCCESS;
        if (!sim_barrier_release(threads, run->resident_blocks, run->block_threads,
                                 run->grid->cooperative))
            return CUDA_ERROR_LAUNCH_FAILED;
        sleepy_rounds = slept ? sleepy_rounds + 1 : 0;
        if (sleepy_rounds > PATIENT_ROUNDS)
            usleep(NAP_US);
    }
}

/* Gives the block's cost, and leaves its threads ready for the next block. */
static uint64_t settle_block(struct sim_thread *threads, size_t count)
{
    uint64_t slowest_ns = 0;
    for (size_t i = 0; i < count; i++) {
        slowest_ns = MAX(slowest_ns, threads[i].spent_ns);
        threads[i].spent_ns = 0;
        threads[i].state = SIM_FRESH;
    }
    return SIM_BLOCK_NS + howmany(count, SIM_WARP_SIZE) * SIM_WARP_NS + slowest_ns;
}

static CUresult run_grid(void *argument)
{
    struct run *run = argument;
    struct sim_executor *executor = run->executor;
    size_t block_count = sim_index_volume(run->grid->size);
    for (size_t first = 0; first < block_count; first += run->resident_blocks) {
        for (size_t i = 0; i < run->resident_blocks; i++)
            executor->blocks[i].index = index_at(first + i, run->grid->size);
        CUresult result = run_resident_blocks(run);
        if (result)
            return result;
        for (size_t i = 0; i < run->resident_blocks; i++)
            run->sm_busy_ns[(first + i) % SIM_SM_COUNT] +=
                settle_block(executor->threads + i * run->block_threads, run->block_threads);
    }
    return CUDA_SUCCESS;
}

CUresult sim_executor_run(struct sim_executor *executor, const struct sim_grid *grid,
                          const char *arguments, uint64_t *cost_ns)
{
    struct run run = {.executor = executor,
                      .grid = grid,
                      .arguments = arguments,
                      .resident_blocks = grid->cooperative ? sim_index_volume(grid->size) : 1,
                      .block_threads = sim_index_volume(grid->block_size)};
    if (!make_room(executor, run.resident_blocks * run.block_threads, run.resident_blocks,
                   run.resident_blocks * grid->shared_size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    seat_threads(&run);
    running_stack = &executor->stack;
    running_stack_limit = grid->stack_limit;
    CUresult result = sim_fault_guard(run_grid, &run);
    uint64_t busiest_ns = 0;
    for (size_t i = 0; i < SIM_SM_COUNT; i++)
        busiest_ns = MAX(busiest_ns, run.sm_busy_ns[i]);
    *cost_ns = SIM_LAUNCH_NS + busiest_ns;
    return result;
}
