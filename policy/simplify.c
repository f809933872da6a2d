#include "policy/simplify.h"

#include <stdlib.h>

/* One for each instruction that is given. */
struct place {
    size_t target;   /* Of a jump. */
    size_t arrivals; /* The written jumps that lead here. */
    size_t moved_to;
};

/* Until the end, a written jump's operand is its target among the places. */
struct output {
    struct instruction *code;
    size_t count;
    size_t landing; /* A jump leads here, so what comes before cannot merge with what follows. */
};

static bool is_load(unsigned opcode)
{
    return opcode < OP_JUMP;
}

static bool is_jump(unsigned opcode)
{
    return opcode >= OP_JUMP && opcode <= OP_JUMP_UNLESS_ZERO;
}

static bool takes_two_slots(unsigned opcode)
{
    return opcode >= OP_ADD && opcode <= OP_ALIGNED;
}

static bool gives_truth(unsigned opcode)
{
    opcode %= OP_WITH_CONSTANT;
    return opcode == OP_NOT || opcode == OP_TRUTH || opcode == OP_ALIGNED ||
           (opcode >= OP_LESS && opcode <= OP_NOT_EQUAL);
}

/* A jump passes over what is sure to jump on, or to leave its zero alone. */
static void find_targets(const struct instruction *code, size_t count, struct place *places)
{
    for (size_t i = count; i-- > 0;) {
        if (!is_jump(code[i].opcode))
            continue;
        size_t target = i + 1 + (size_t)code[i].operand;
        while (code[i].opcode == OP_JUMP_IF_ZERO && code[target].opcode == OP_TRUTH)
            target++;
        bool jumps_on = code[target].opcode == code[i].opcode || code[target].opcode == OP_JUMP;
        places[i].target = jumps_on ? places[target].target : target;
    }
}

/* The last instruction, if only it leads to the next. */
static struct instruction *last_of(const struct output *output)
{
    return output->count > output->landing ? &output->code[output->count - 1] : NULL;
}

static struct instruction *last_constant(const struct output *output)
{
    struct instruction *last = last_of(output);
    return last && last->opcode == OP_CONSTANT ? last : NULL;
}

static void write_load(struct output *output, struct instruction load, const struct scope *known)
{
    bool is_of_device = load.opcode >= OP_SMS && load.opcode <= OP_MAX_SHARED;
    if ((load.opcode == OP_PARAM && known->params) || (is_of_device && known->device)) {
        instruction_run((struct instruction[]){load, {.opcode = OP_END}}, known, &load.operand);
        load.opcode = OP_CONSTANT;
    }
    const struct instruction *unused = last_constant(output);
    if (unused && unused->slot == load.slot)
        output->count--;
    if (output->count && output->code[output->count - 1].slot < load.slot)
        load.keeps = load.slot;
    output->code[output->count++] = load;
}

static void write_jump(struct output *output, struct instruction jump, size_t target,
                       struct place *places)
{
    const struct instruction *condition = last_constant(output);
    if (condition && jump.opcode != OP_JUMP) {
        if ((condition->operand == 0) != (jump.opcode == OP_JUMP_IF_ZERO))
            return;
        jump.opcode = OP_JUMP;
    }
    jump.operand = (int64_t)target;
    places[target].arrivals++;
    output->code[output->count++] = jump;
}

/* What fails is left to fail at each launch that comes to it. */
static bool fold(struct instruction *constant, struct instruction operation)
{
    const struct instruction code[] = {*constant, operation, {.opcode = OP_END}};
    return instruction_run(code, &(struct scope){0}, &constant->operand);
}

static void write_operation(struct output *output, struct instruction operation)
{
    const struct instruction *right = last_constant(output);
    if (takes_two_slots(operation.opcode) && right && right->keeps) {
        operation.opcode += OP_WITH_CONSTANT;
        operation.operand = right->operand;
        output->count--;
    }
    struct instruction *left = last_constant(output);
    if (left && !takes_two_slots(operation.opcode) && fold(left, operation))
        return;
    const struct instruction *last = last_of(output);
    if (operation.opcode != OP_TRUTH || !last || !gives_truth(last->opcode))
        output->code[output->count++] = operation;
}

/* False where no launch comes to this place. */
static bool arrive(struct output *output, struct place *places, size_t here)
{
    const struct instruction *last = output->count ? &output->code[output->count - 1] : NULL;
    bool is_after_jump = last && last->opcode == OP_JUMP && last_of(output);
    if (is_after_jump && (size_t)last->operand == here) {
        output->count--;
        places[here].arrivals--;
    } else if (is_after_jump && !places[here].arrivals) {
        return false;
    }
    if (places[here].arrivals)
        output->landing = places[here].moved_to = output->count;
    return true;
}

static void write_all(struct output *output, const struct instruction *code, size_t count,
                      struct place *places, const struct scope *known)
{
    find_targets(code, count, places);
    for (size_t i = 0; i < count; i++) {
        if (!arrive(output, places, i))
            continue;
        if (is_load(code[i].opcode))
            write_load(output, code[i], known);
        else if (is_jump(code[i].opcode))
            write_jump(output, code[i], places[i].target, places);
        else if (code[i].opcode == OP_END || instruction_reads_array(&code[i]))
            output->code[output->count++] = code[i];
        else
            write_operation(output, code[i]);
    }
    for (size_t i = 0; i < output->count; i++)
        if (is_jump(output->code[i].opcode))
            output->code[i].operand = (int64_t)(places[output->code[i].operand].moved_to - i - 1);
}

const struct expression *simplify_expression(struct arena *arena, const struct expression *given,
                                             const struct scope *known)
{
    size_t count = given->written_count + 1;
    struct output output = {.code = calloc(count, sizeof(*output.code))};
    struct place *places = calloc(count, sizeof(*places));
    struct expression *copy = NULL;
    if (output.code && places) {
        write_all(&output, given->written, count, places, known);
        copy = arena_array(arena, 1, sizeof(*copy) + output.count * sizeof(*copy->code));
    }
    if (copy) {
        *copy = *given;
        copy->count = output.count;
        memcpy(copy->code, output.code, output.count * sizeof(*copy->code));
    }
    free(places);
    free(output.code);
    return copy;
}

static bool replace(struct arena *arena, const struct expression **expression,
                    const struct scope *known)
{
    return !*expression || (*expression = simplify_expression(arena, *expression, known));
}

static bool copy_launch(struct arena *arena, struct variant *copy, const struct variant *given,
                        const struct scope *known)
{
    struct passed *pass = arena_array(arena, given->pass_count, sizeof(*pass));
    *copy = *given;
    copy->pass = pass;
    bool is_whole =
        pass && replace(arena, &copy->when, known) && replace(arena, &copy->shared, known);
    for (size_t i = 0; is_whole && i < 3; i++)
        is_whole = replace(arena, &copy->block.values[i], known) &&
                   replace(arena, &copy->grid.values[i], known) &&
                   replace(arena, &copy->cluster.values[i], known);
    for (size_t i = 0; is_whole && i < given->pass_count; i++) {
        pass[i] = given->pass[i];
        is_whole = replace(arena, &pass[i].value, known);
    }
    return is_whole;
}

const struct variant *simplify_variant(struct arena *arena, const struct candidate *candidate,
                                       const struct device_limits *device)
{
    const struct scope known = {.params = candidate->numbers, .device = device};
    const struct variant *given = candidate->variant;
    struct variant *copy = arena_array(arena, 1 + given->launch_count, sizeof(*copy));
    struct scratch *scratch = arena_array(arena, given->scratch_count, sizeof(*scratch));
    if (!copy || !scratch || !copy_launch(arena, copy, given, &known))
        return NULL;
    copy->launches = copy + 1;
    copy->scratch = scratch;
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < given->launch_count; i++)
        is_whole = copy_launch(arena, &copy[1 + i], &given->launches[i], &known);
    for (size_t i = 0; is_whole && i < given->scratch_count; i++) {
        scratch[i] = given->scratch[i];
        is_whole = replace(arena, &scratch[i].bytes, &known);
    }
    return is_whole ? copy : NULL;
}
