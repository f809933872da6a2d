#include "preload/ptx/analysis/obstacles.h"

#include <string.h>

#define FIRST_INDEPENDENT_TARGET 70 /* From here on, a warp's threads need not run together. */

struct effect_obstacle {
    unsigned effects;
    const char *sentence;
};

/* With none of these, it does not matter when a thread runs or what runs beside it. */
static const struct effect_obstacle against_moving[] = {
    {PTX_DEPENDENCY, "The kernel takes part in a dependent launch."},
    {PTX_FENCE, "The kernel orders its accesses with a fence."},
    {PTX_VOLATILE, "The kernel makes volatile accesses."},
    {PTX_HARDWARE, "The kernel depends on the time, or on where and with whom a thread runs."},
    {PTX_PRINTS, "The kernel prints, and its lines would come in another order."},
};

static const struct effect_obstacle against_regrouping[] = {
    {PTX_BARRIER, "The threads of a block wait for each other at a barrier."},
    {PTX_WARP, "The threads of a warp work together."},
};

static const char *first_obstacle(const struct ptx_kernel *kernel,
                                  const struct effect_obstacle *obstacles, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (kernel->effects & obstacles[i].effects)
            return obstacles[i].sentence;
    return NULL;
}

static const char *against_moving_threads(const struct ptx_kernel *kernel)
{
    if (kernel->waiting.may_wait)
        return "A thread may wait in a loop for another, as it does for a lock.";
    return first_obstacle(kernel, against_moving, COUNT_OF(against_moving));
}

static const char *against_reshape(const struct ptx_kernel *kernel)
{
    const char *obstacle = first_obstacle(kernel, against_regrouping, COUNT_OF(against_regrouping));
    if (!obstacle && kernel->uses_shared)
        return "The threads of a block share memory.";
    return obstacle ? obstacle : against_moving_threads(kernel);
}

static bool is_whole_block_barrier(const struct ptx_instruction *barrier)
{
    return barrier->operand_count == 1 && barrier->operands[0].kind == PTX_INTEGER &&
           barrier->operands[0].value == 0 && !barrier->guard.kind &&
           (ptx_has_modifiers(barrier, ".sync") || ptx_has_modifiers(barrier, ".sync.aligned"));
}

static const char *against_merge(const struct ptx_kernel *kernel)
{
    if (!kernel->flow.has_details)
        return "The kernel is too long.";
    if (kernel->unsynchronised)
        return "Shared memory is read after a write with no barrier between, so a warp's threads "
               "may rely on running together.";
    if (kernel->waiting.reloads)
        return "A loop reads one address again and again, so it may be waiting for another thread.";
    for (uint32_t i = 0; i < kernel->code.instruction_count; i++) {
        const struct ptx_instruction *instruction = &kernel->code.instructions[i];
        if (instruction->effects & PTX_BARRIER && !is_whole_block_barrier(instruction))
            return "A barrier counts threads, or holds only some of them.";
        if (ptx_opcodes[instruction->opcode].effects & PTX_WARP && instruction->guard.kind)
            return "Only some of a warp's threads take part in an exchange.";
    }
    return against_moving_threads(kernel);
}

/* Such a kernel may read what the host, another kernel or another block writes while it runs. */
static bool observes_global_writes(const struct ptx_kernel *kernel)
{
    for (uint32_t i = 0; i < kernel->code.instruction_count; i++) {
        const struct ptx_instruction *instruction = &kernel->code.instructions[i];
        if (instruction->effects & PTX_ORDERED && instruction->space <= PTX_GLOBAL)
            return true;
    }
    return kernel->effects & PTX_FENCE || kernel->waiting.may_wait_for_grid;
}

static const char *against_no_alias(const struct ptx_kernel *kernel)
{
    const struct ptx_facts *facts = &kernel->facts;
    if (kernel->effects & PTX_DEPENDENCY)
        return "The kernel takes part in a dependent launch.";
    if (observes_global_writes(kernel))
        return "The kernel may communicate through global memory while it runs.";
    if (facts->writes_elsewhere)
        return "The kernel writes through an address whose origin is unknown.";
    for (size_t i = 0; i < facts->variable_count; i++)
        if (facts->variables[i].is_written)
            return "The kernel writes a __device__ variable, to which an argument could point.";
    return facts->pointer_count ? NULL : "The kernel has no pointer among its arguments.";
}

static const char *against_unroll(const struct ptx_kernel *kernel)
{
    for (uint32_t i = 0; i < kernel->flow.block_count; i++)
        if (kernel->flow.blocks[i].loop_last != PTX_NONE)
            return NULL;
    return "The kernel has no loop.";
}

/* A plain load loses its `.nc` in the translation. Any other stays as it is. */
static bool stays_non_coherent(const struct ptx_instruction *instruction)
{
    return instruction->opcode == PTX_LDU_OP || instruction->opcode == PTX_TEX_OP ||
           instruction->opcode == PTX_TLD4_OP || instruction->opcode == PTX_SULD_OP ||
           (instruction->opcode == PTX_LD_OP && !ptx_is_plain_access(instruction) &&
            strstr(instruction->mnemonic, ".nc"));
}

static const char *against_overlap(const struct ptx_kernel *kernel)
{
    if (kernel->effects & PTX_DEPENDENCY)
        return "The kernel takes part in a dependent launch.";
    if (kernel->waiting.may_wait_for_grid)
        return "The kernel may wait in a loop for the host, or for another kernel.";
    for (uint32_t i = 0; i < kernel->code.instruction_count; i++)
        if (stays_non_coherent(&kernel->code.instructions[i]))
            return "The kernel has a load that could run before the previous kernel has ended.";
    return NULL;
}

static const char *why_shape_matters(const struct ptx_kernel *kernel)
{
    const char *obstacle = against_reshape(kernel);
    if (obstacle)
        return obstacle;
    if (kernel->code.requires_block)
        return "The kernel was compiled for one block shape.";
    if (kernel->indices.sees_blocks)
        return "The kernel uses threadIdx, blockIdx, blockDim or gridDim other than in "
               "blockIdx * blockDim + threadIdx and gridDim * blockDim.";
    return NULL;
}

/* Constant variables and parameters get generic addresses, which need all 64 bits. */
static bool narrows_address(const struct ptx_kernel *kernel,
                            const struct ptx_instruction *instruction,
                            const struct ptx_operand *source)
{
    struct ptx_origin origin = ptx_origin_of(&kernel->origins, source);
    enum ptx_space space = ptx_root_space(&kernel->code, origin.plus);
    return (instruction->opcode == PTX_MOV_OP || instruction->opcode == PTX_CVT_OP) &&
           instruction->first_type.bits < 64 && (space == PTX_CONST || space == PTX_PARAM);
}

static const char *check_operand(const struct ptx_kernel *kernel,
                                 const struct ptx_instruction *instruction,
                                 const struct ptx_operand *operand)
{
    if (!ptx_is_address(operand))
        return narrows_address(kernel, instruction, operand) ? "cuts an address short" : NULL;
    enum ptx_space space = ptx_space_of(instruction, operand);
    bool has_root = ptx_root_of(&kernel->origins, instruction, operand) != PTX_NONE;
    if (!has_root && (space == PTX_PARAM || operand->kind == PTX_SYMBOL ||
                      (space == PTX_CONST && operand->kind != PTX_REGISTER)))
        return "has an address that cannot be followed";
    if (operand->kind == PTX_REGISTER && space != PTX_SHARED && space != PTX_LOCAL &&
        kernel->code.registers[operand->index].bits != 64)
        return "has an address of fewer than 64 bits";
    return NULL;
}

static bool subtracts(const struct ptx_instruction *instruction)
{
    return instruction->opcode == PTX_SUB_OP || instruction->opcode == PTX_SUBC_OP;
}

static const char *check_instruction(const struct ptx_kernel *kernel,
                                     const struct ptx_instruction *instruction,
                                     const struct ptx_instruction *carrier)
{
    /* The manual and the hardware disagree on a carry that crosses between sum and difference. */
    if (ptx_reads_carry(instruction) && (!carrier || subtracts(carrier) != subtracts(instruction)))
        return "takes a carry whose source is unclear";
    if (kernel->code.target < FIRST_INDEPENDENT_TARGET && instruction->effects & PTX_ORDERED &&
        kernel->uses_shared && instruction->space != PTX_GLOBAL)
        return "may rely on the threads of a warp running together, as they do on its old target";
    for (unsigned i = instruction->result_count; i < instruction->operand_count; i++) {
        const char *problem = check_operand(kernel, instruction, &instruction->operands[i]);
        if (problem)
            return problem;
    }
    return NULL;
}

static int check_translatable(const struct ptx_kernel *kernel, struct error *error)
{
    for (uint32_t b = 0; b < kernel->flow.block_count; b++) {
        const struct ptx_instruction *carrier = NULL;
        for (uint32_t i = kernel->flow.blocks[b].first; i < kernel->flow.blocks[b].end; i++) {
            const struct ptx_instruction *instruction = &kernel->code.instructions[i];
            const char *problem = check_instruction(kernel, instruction, carrier);
            if (problem)
                return error_set(error, "the instruction %s %s", instruction->mnemonic, problem);
            if (ptx_writes_carry(instruction))
                carrier = instruction;
        }
    }
    return 0;
}

int ptx_obstacles_find(struct ptx_kernel *kernel, struct error *error)
{
    const char **obstacles = kernel->facts.obstacles;
    obstacles[TRANSFORM_NO_ALIAS] = against_no_alias(kernel);
    obstacles[TRANSFORM_RESHAPE] = against_reshape(kernel);
    obstacles[TRANSFORM_MERGE] = against_merge(kernel);
    obstacles[TRANSFORM_VECTORS] = kernel->flow.has_details ? NULL : "The kernel is too long.";
    obstacles[TRANSFORM_UNROLL] = against_unroll(kernel);
    obstacles[TRANSFORM_OVERLAP] = against_overlap(kernel);
    kernel->facts.retries = kernel->waiting.swaps && !kernel->waiting.may_wait;
    kernel->facts.may_keep_running = kernel->waiting.may_wait_for_grid;
    kernel->facts.seems_to_wait = kernel->waiting.acts_on_grid;
    kernel->facts.shape_matters = why_shape_matters(kernel);
    return check_translatable(kernel, error);
}
