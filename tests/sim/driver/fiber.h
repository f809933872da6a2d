/* Fibers that take turns on one stack. Only a fiber that yields has its frames copied aside, so a
 * kernel without barriers pays for little more than a call. */
#ifndef KTUNE_SIM_FIBER_H
#define KTUNE_SIM_FIBER_H

#include <stdbool.h>
#include <stddef.h>

struct sim_fiber_stack {
    /* The first two members are known to the assembly. */
    void *scheduler;
    void *yielded;
    char *top;
};

struct sim_fiber {
    char *frames;
    size_t size, capacity;
};

enum sim_fiber_outcome {
    SIM_FIBER_RETURNED,
    SIM_FIBER_YIELDED,
    SIM_FIBER_OUT_OF_MEMORY,
};

bool sim_fiber_stack_new(struct sim_fiber_stack *stack);
void sim_fiber_stack_free(struct sim_fiber_stack *stack);

enum sim_fiber_outcome sim_fiber_start(struct sim_fiber_stack *stack, struct sim_fiber *fiber,
                                       void (*function)(const char *), const char *argument);
enum sim_fiber_outcome sim_fiber_resume(struct sim_fiber_stack *stack, struct sim_fiber *fiber);
void sim_fiber_yield(struct sim_fiber_stack *stack);

#endif
