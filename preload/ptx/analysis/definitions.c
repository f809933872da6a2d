#include "preload/ptx/analysis/definitions.h"

static uint32_t count_uses(struct ptx_definitions *definitions)
{
    const struct ptx_code *code = definitions->code;
    uint32_t total = 0;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        if (instruction->guard.kind)
            definitions->is_read[instruction->guard.index] = true;
        for (unsigned k = 0; k < instruction->operand_count; k++) {
            const struct ptx_operand *operand = &instruction->operands[k];
            if (operand->kind != PTX_REGISTER)
                continue;
            if (k < instruction->result_count)
                definitions->starts[operand->index]++;
            else
                definitions->is_read[operand->index] = true;
        }
    }
    for (uint32_t i = 0; i <= code->register_count; i++)
        definitions->starts[i] = total += definitions->starts[i];
    return total;
}

int ptx_definitions_find(const struct ptx_code *code, struct arena *arena,
                         struct ptx_definitions *definitions)
{
    *definitions = (struct ptx_definitions){
        .code = code,
        .starts = arena_array(arena, code->register_count + 1, sizeof(uint32_t)),
        .is_read = arena_array(arena, code->register_count, sizeof(bool)),
    };
    if (!definitions->starts || !definitions->is_read)
        return -1;
    definitions->instructions = arena_array(arena, count_uses(definitions), sizeof(uint32_t));
    if (!definitions->instructions)
        return -1;
    /* Each start is at its list's end, and moves down as the list fills. */
    for (uint32_t i = code->instruction_count; i-- > 0;) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        for (unsigned k = 0; k < instruction->result_count; k++)
            if (instruction->operands[k].kind == PTX_REGISTER)
                definitions->instructions[--definitions->starts[instruction->operands[k].index]] =
                    i;
    }
    return 0;
}

const struct ptx_instruction *ptx_only_definition(const struct ptx_definitions *definitions,
                                                  const struct ptx_operand *operand)
{
    if (operand->kind != PTX_REGISTER)
        return NULL;
    const uint32_t *start = &definitions->starts[operand->index];
    if (start[1] - start[0] != 1)
        return NULL;
    const struct ptx_instruction *only =
        &definitions->code->instructions[definitions->instructions[*start]];
    return only->guard.kind ? NULL : only;
}

bool ptx_is_defined_between(const struct ptx_definitions *definitions, uint32_t index,
                            uint32_t first, uint32_t last)
{
    uint32_t low = definitions->starts[index], end = definitions->starts[index + 1], high = end;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (definitions->instructions[middle] < first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < end && definitions->instructions[low] <= last;
}

int ptx_marks_start(const struct ptx_definitions *definitions, struct arena *arena,
                    struct ptx_marks *marks)
{
    uint32_t count = definitions->code->register_count;
    *marks = (struct ptx_marks){
        .definitions = definitions,
        .of = arena_array(arena, count, sizeof(uint8_t)),
        .pending = arena_array(arena, count, sizeof(uint32_t)),
        .is_pending = arena_array(arena, count, sizeof(bool)),
    };
    return marks->of && marks->pending && marks->is_pending ? 0 : -1;
}

void ptx_marks_add(struct ptx_marks *marks, const struct ptx_operand *operand, unsigned added)
{
    if (operand->kind != PTX_REGISTER || !(added & ~marks->of[operand->index]))
        return;
    marks->of[operand->index] |= added;
    if (!marks->is_pending[operand->index])
        marks->pending[marks->pending_count++] = operand->index;
    marks->is_pending[operand->index] = true;
}

void ptx_marks_spread(struct ptx_marks *marks,
                      void (*follow)(struct ptx_marks *marks,
                                     const struct ptx_instruction *definition, unsigned marked))
{
    const struct ptx_definitions *definitions = marks->definitions;
    while (marks->pending_count) {
        uint32_t index = marks->pending[--marks->pending_count];
        marks->is_pending[index] = false;
        for (uint32_t i = definitions->starts[index]; i < definitions->starts[index + 1]; i++)
            follow(marks, &definitions->code->instructions[definitions->instructions[i]],
                   marks->of[index]);
    }
}
