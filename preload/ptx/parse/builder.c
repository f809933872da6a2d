#include "preload/ptx/parse/builder.h"

#include "policy/base/chars.h"

#include <string.h>

#define MOST_INSTRUCTIONS 100000
#define MOST_REGISTERS 200000
#define MOST_SYMBOLS 20000
#define WARP_SIZE 32

int ptx_builder_add(struct ptx_builder *builder, const struct ptx_instruction *instruction)
{
    struct ptx_code *code = builder->code;
    if (code->instruction_count >= MOST_INSTRUCTIONS)
        return error_set(builder->error, "the kernel has over %d instructions", MOST_INSTRUCTIONS);
    struct ptx_instruction *grown =
        arena_grow(builder->arena, code->instructions, code->instruction_count, sizeof(*grown));
    struct ptx_operand *operands =
        arena_array(builder->arena, instruction->operand_count + 1, sizeof(*operands));
    if (!grown || !operands)
        return error_no_memory(builder->error);
    for (unsigned i = 0; i < instruction->operand_count; i++)
        operands[i] = instruction->operands[i];
    code->instructions = grown;
    struct ptx_instruction *added = &grown[code->instruction_count++];
    *added = *instruction;
    added->operands = operands;
    added->effects |= ptx_opcodes[added->opcode].effects;
    /* Every atomic is relaxed, whether it says so or not. */
    if (added->effects & PTX_ATOMIC)
        added->effects &= ~(unsigned)PTX_ORDERED;
    if (!added->mnemonic)
        added->mnemonic = ptx_opcodes[added->opcode].text;
    if (!added->modifiers)
        added->modifiers = "";
    return 0;
}

int ptx_builder_new_register(struct ptx_builder *builder, struct ptx_type type,
                             struct ptx_operand *operand)
{
    struct ptx_code *code = builder->code;
    if (code->register_count >= MOST_REGISTERS)
        return error_set(builder->error, "the kernel has over %d registers", MOST_REGISTERS);
    struct ptx_type *grown =
        arena_grow(builder->arena, code->registers, code->register_count, sizeof(*grown));
    if (!grown)
        return error_no_memory(builder->error);
    if (type.kind != PTX_FLOAT && type.kind != PTX_PREDICATE)
        type.kind = PTX_UNSIGNED;
    code->registers = grown;
    grown[code->register_count] = type;
    *operand = (struct ptx_operand){.kind = PTX_REGISTER, .index = code->register_count++};
    return 0;
}

int ptx_builder_name(struct ptx_builder *builder, struct name_table **table, const char *name,
                     size_t length, const void *value, size_t size)
{
    const char *key = arena_copy(builder->scratch, name, length);
    void *copy = arena_array(builder->scratch, 1, size);
    if (!key || !copy || name_table_set(table, builder->scratch, key, copy) < 0)
        return error_no_memory(builder->error);
    memcpy(copy, value, size);
    return 0;
}

static int name_register(struct ptx_builder *builder, struct ptx_scope *scope,
                         const struct ptx_scanner *name, struct ptx_type type,
                         struct ptx_operand *operand)
{
    if (ptx_builder_new_register(builder, type, operand) < 0)
        return -1;
    return ptx_builder_name(builder, &scope->operands, name->token, name->length, operand,
                            sizeof(*operand));
}

struct range {
    struct ptx_type type;
    uint64_t count;
};

static int declare_register(struct ptx_builder *builder, struct ptx_type type)
{
    struct ptx_scanner *scanner = &builder->scanner, name = *scanner;
    struct ptx_operand operand;
    struct range range = {.type = type};
    if (!ptx_scanner_is_name(scanner))
        return ptx_scanner_fail(scanner, "is not a register's name", builder->error);
    ptx_scanner_next(scanner);
    if (!ptx_scanner_accept(scanner, "<"))
        return name_register(builder, builder->scope, &name, type, &operand);
    if (chars_is_digit(name.token[name.length - 1]))
        return ptx_scanner_fail(&name, "is not supported as a range of registers", builder->error);
    if (ptx_scanner_integer(scanner, &range.count, builder->error) < 0 ||
        ptx_scanner_expect(scanner, ">", builder->error) < 0)
        return -1;
    return ptx_builder_name(builder, &builder->scope->ranges, name.token, name.length, &range,
                            sizeof(range));
}

int ptx_builder_declare_registers(struct ptx_builder *builder)
{
    struct ptx_scanner *scanner = &builder->scanner;
    ptx_scanner_next(scanner);
    struct ptx_type type = ptx_type_find(scanner->token, scanner->length);
    if (!type.kind)
        return ptx_scanner_fail(scanner, "is not supported as a register's type", builder->error);
    ptx_scanner_next(scanner);
    do {
        if (declare_register(builder, type) < 0)
            return -1;
    } while (ptx_scanner_accept(scanner, ","));
    return 0;
}

/* A function that is inlined twice has its arrays once. It cannot be running twice in one thread,
 * and all calls mean the same shared memory. */
static int add_symbol(struct ptx_builder *builder, struct ptx_scanner *scanner,
                      struct ptx_operand *operand)
{
    struct ptx_code *code = builder->code;
    char place[32];
    size_t length = (size_t)snprintf(place, sizeof(place), "%p", (const void *)scanner->token);
    const struct ptx_operand *known = name_table_find(builder->variables, place, length);
    struct ptx_symbol symbol;
    /* Only the builder's own scanner must get past the declaration. */
    if (known && scanner != &builder->scanner) {
        *operand = *known;
        return 0;
    }
    if (ptx_module_read_variable(scanner, builder->arena, &symbol, builder->error) < 0)
        return -1;
    if (known && symbol.kind != PTX_CALL_PARAMETER) {
        *operand = *known;
        return 0;
    }
    if (code->symbol_count >= MOST_SYMBOLS)
        return error_set(builder->error, "the kernel has over %d variables", MOST_SYMBOLS);
    struct ptx_symbol *grown =
        arena_grow(builder->arena, code->symbols, code->symbol_count, sizeof(*grown));
    if (!grown)
        return error_no_memory(builder->error);
    code->symbols = grown;
    grown[code->symbol_count] = symbol;
    *operand = (struct ptx_operand){.kind = PTX_SYMBOL, .index = code->symbol_count++};
    return ptx_builder_name(builder, &builder->variables, place, length, operand, sizeof(*operand));
}

int ptx_builder_declare_variable(struct ptx_builder *builder, struct ptx_operand *operand)
{
    if (add_symbol(builder, &builder->scanner, operand) < 0)
        return -1;
    const struct ptx_symbol *symbol = &builder->code->symbols[operand->index];
    if (symbol->kind == PTX_GLOBAL_VARIABLE || symbol->kind == PTX_CONST_VARIABLE)
        return error_set(builder->error, "%s is declared in a function, so its address is unknown",
                         symbol->name);
    return ptx_builder_name(builder, &builder->scope->operands, symbol->name, strlen(symbol->name),
                            operand, sizeof(*operand));
}

static const struct range *find_range(const struct ptx_scope *scope, const struct ptx_scanner *name)
{
    size_t stem = name->length;
    uint64_t number = 0;
    while (stem > 0 && chars_is_digit(name->token[stem - 1]))
        stem--;
    for (size_t i = stem; i < name->length && number < UINT32_MAX; i++)
        number = number * 10 + (uint64_t)(name->token[i] - '0');
    const struct range *range = name_table_find(scope->ranges, name->token, stem);
    return range && stem < name->length && number < range->count ? range : NULL;
}

static int resolve_in_module(struct ptx_builder *builder, const struct ptx_scanner *name,
                             struct ptx_operand *operand)
{
    const struct ptx_declaration *declaration =
        ptx_module_find(&builder->module, name->text, name->token, name->length);
    if (!declaration)
        return ptx_scanner_fail(name, "is unknown", builder->error);
    struct ptx_scanner scanner = declaration->start;
    enum ptx_space space = ptx_space_find(scanner.token, scanner.length);
    if (space == PTX_GENERIC || space == PTX_PARAM)
        return ptx_scanner_fail(name, "is a function or a texture whose address is taken",
                                builder->error);
    if (add_symbol(builder, &scanner, operand) < 0)
        return -1;
    enum ptx_symbol_kind kind = builder->code->symbols[operand->index].kind;
    if (!declaration->is_defined && (kind == PTX_SHARED_ARRAY || kind == PTX_TABLE))
        return ptx_scanner_fail(name, "is defined elsewhere", builder->error);
    /* The driver finds a variable's address only by its name. */
    if (kind >= PTX_GLOBAL_VARIABLE &&
        ptx_module_has_namesake(&builder->module, declaration, name->token, name->length))
        return ptx_scanner_fail(name, "names several variables of the linked code; rename one",
                                builder->error);
    return ptx_builder_name(builder, &builder->scope->operands, name->token, name->length, operand,
                            sizeof(*operand));
}

int ptx_builder_resolve(struct ptx_builder *builder, struct ptx_operand *operand)
{
    struct ptx_scanner name = builder->scanner;
    ptx_scanner_next(&builder->scanner);
    for (struct ptx_scope *scope = builder->scope; scope; scope = scope->outer) {
        const struct ptx_operand *found = name_table_find(scope->operands, name.token, name.length);
        if (found) {
            *operand = *found;
            return 0;
        }
        const struct range *range = find_range(scope, &name);
        if (range)
            return name_register(builder, scope, &name, range->type, operand);
    }
    if (ptx_scanner_is(&name, "WARP_SZ")) {
        *operand = (struct ptx_operand){.kind = PTX_INTEGER, .value = WARP_SIZE};
        return 0;
    }
    enum ptx_special special;
    unsigned dimension;
    if (!ptx_special_find(name.token, name.length, &special, &dimension))
        return resolve_in_module(builder, &name, operand);
    *operand = (struct ptx_operand){
        .kind = PTX_SPECIAL,
        .index = special,
        .value = dimension,
        .text = arena_copy(builder->arena, name.token, name.length),
    };
    return operand->text ? 0 : error_no_memory(builder->error);
}
