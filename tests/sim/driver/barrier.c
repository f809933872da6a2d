#include "tests/sim/driver/barrier.h"

#include <sys/param.h>

static size_t count_in_state(const struct sim_thread *threads, size_t count, enum sim_state state)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += threads[i].state == state;
    return found;
}

/* A mask that names lanes which never come is undefined on a GPU. Here the others go on without
 * them, unless they are still running. */
static void release_warp(struct sim_thread *lanes, size_t count)
{
    unsigned waiting = 0, running = 0;
    for (size_t i = 0; i < count; i++) {
        waiting |= (unsigned)(lanes[i].state == SIM_AT_WARP_BARRIER) << i;
        running |= (unsigned)(lanes[i].state == SIM_READY) << i;
    }
    /* Lanes at a barrier with another mask, such as one inside a branch, are still on their way. */
    bool any_released = false;
    for (unsigned left = waiting; left;) {
        unsigned mask = lanes[__builtin_ctz(left)].lanes, group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (unsigned)((left >> i & 1) && lanes[i].lanes == mask) << i;
        left &= ~group;
        bool is_last_chance = !left && !any_released && !running;
        if ((mask & (running | waiting) & ~group) && !is_last_chance)
            continue;
        any_released = true;
        for (unsigned rest = group; rest; rest &= rest - 1) {
            struct sim_thread *lane = &lanes[__builtin_ctz(rest)];
            lane->published = lane->offered;
            lane->lanes = group;
            lane->state = SIM_READY;
        }
    }
}

static void release_together(struct sim_thread *threads, size_t count, enum sim_state barrier)
{
    unsigned voters = 0, votes = 0;
    for (size_t i = 0; i < count; i++) {
        if (threads[i].state == SIM_DONE)
            continue;
        if (threads[i].state != barrier)
            return;
        voters++;
        votes += threads[i].offered != 0;
    }
    threads->block->voters = voters;
    threads->block->votes = votes;
    for (size_t i = 0; i < count; i++)
        if (threads[i].state == barrier)
            threads[i].state = SIM_READY;
}

bool sim_barrier_release(struct sim_thread *threads, size_t block_count, size_t block_threads,
                         bool cooperative)
{
    size_t count = block_count * block_threads;
    for (struct sim_thread *block = threads; block < threads + count; block += block_threads) {
        for (size_t first = 0; first < block_threads; first += SIM_WARP_SIZE)
            release_warp(block + first, MIN(block_threads - first, SIM_WARP_SIZE));
        release_together(block, block_threads, SIM_AT_BLOCK_BARRIER);
    }
    if (cooperative)
        release_together(threads, count, SIM_AT_GRID_BARRIER);
    return count_in_state(threads, count, SIM_READY) > 0;
}
