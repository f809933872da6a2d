#include "tests/sim/driver/fiber.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef __x86_64__
#error "The simulated driver runs kernels on x86-64 only"
#endif

enum {
    STACK_SIZE = 1 << 20,
    GUARD_SIZE = 1 << 20,
};

/* Both give whether the fiber yielded. */
bool sim_fiber_enter(struct sim_fiber_stack *stack, char *top, void (*function)(const char *),
                     const char *argument);
bool sim_fiber_reenter(struct sim_fiber_stack *stack, char *frames);

/* swapcontext would make a system call at every switch, and ASan objects to it. */
__asm__(".pushsection .text\n"
        ".macro save_into slot\n"
        "    .irp register, rbx, rbp, r12, r13, r14, r15\n"
        "        push %\\register\n"
        "    .endr\n"
        "    mov %rsp, \\slot(%rdi)\n"
        ".endm\n"
        ".macro return_through place\n"
        "    mov \\place, %rsp\n"
        "    .irp register, r15, r14, r13, r12, rbp, rbx\n"
        "        pop %\\register\n"
        "    .endr\n"
        "    ret\n"
        ".endm\n"
        ".globl sim_fiber_enter, sim_fiber_reenter, sim_fiber_yield\n"
        ".hidden sim_fiber_enter, sim_fiber_reenter, sim_fiber_yield\n"
        "sim_fiber_enter:\n"
        "    save_into 0\n"
        "    mov %rdi, %rbx\n"
        "    mov %rsi, %rsp\n"
        "    mov %rcx, %rdi\n"
        "    call *%rdx\n"
        "    xor %eax, %eax\n"
        "    return_through (%rbx)\n"
        "sim_fiber_reenter:\n"
        "    save_into 0\n"
        "    return_through %rsi\n"
        "sim_fiber_yield:\n"
        "    save_into 8\n"
        "    mov $1, %eax\n"
        "    return_through (%rdi)\n"
        ".popsection\n");

bool sim_fiber_stack_new(struct sim_fiber_stack *stack)
{
    char *base = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED)
        return false;
    mprotect(base, GUARD_SIZE, PROT_NONE);
    stack->top = base + GUARD_SIZE + STACK_SIZE;
    return true;
}

void sim_fiber_stack_free(struct sim_fiber_stack *stack)
{
    if (stack->top)
        munmap(stack->top - STACK_SIZE - GUARD_SIZE, GUARD_SIZE + STACK_SIZE);
}

static enum sim_fiber_outcome set_aside(const struct sim_fiber_stack *stack,
                                        struct sim_fiber *fiber)
{
    fiber->size = (size_t)(stack->top - (char *)stack->yielded);
    if (fiber->size > fiber->capacity) {
        char *frames = realloc(fiber->frames, fiber->size);
        if (!frames)
            return SIM_FIBER_OUT_OF_MEMORY;
        fiber->frames = frames;
        fiber->capacity = fiber->size;
    }
    memcpy(fiber->frames, stack->yielded, fiber->size);
    return SIM_FIBER_YIELDED;
}

enum sim_fiber_outcome sim_fiber_start(struct sim_fiber_stack *stack, struct sim_fiber *fiber,
                                       void (*function)(const char *), const char *argument)
{
    bool yielded = sim_fiber_enter(stack, stack->top, function, argument);
    return yielded ? set_aside(stack, fiber) : SIM_FIBER_RETURNED;
}

enum sim_fiber_outcome sim_fiber_resume(struct sim_fiber_stack *stack, struct sim_fiber *fiber)
{
    char *frames = memcpy(stack->top - fiber->size, fiber->frames, fiber->size);
    return sim_fiber_reenter(stack, frames) ? set_aside(stack, fiber) : SIM_FIBER_RETURNED;
}
