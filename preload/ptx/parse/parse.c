#include "preload/ptx/parse/parse.h"

#include "policy/base/chars.h"
#include "preload/ptx/parse/instruction.h"
#include "preload/ptx/parse/parameters.h"

#include <string.h>

#define MOST_DEPTH 64 /* Of scopes and calls together. */
#define MOST_ARGUMENTS 128
#define MOST_PARAMETER_BYTES 32000
#define MOST_BYTES_READ ((size_t)64 << 20) /* A function is read again for each call. */

/* No label in a text can have these names. */
#define RETURN_LABEL "(return)"
#define EXIT_LABEL "(exit)"

struct call {
    const struct call *caller;
    const struct ptx_declaration *function;
};

struct parser {
    struct ptx_builder builder;
    const struct call *call;
    unsigned depth;
    size_t bytes_read;
};

struct arguments {
    struct ptx_operand items[MOST_ARGUMENTS];
    unsigned count;
    unsigned taken;
};

static int read_scope(struct parser *parser);

static int add_label(struct ptx_builder *builder, const char *name, size_t length)
{
    uint32_t index = builder->code->instruction_count;
    if (ptx_builder_name(builder, &builder->scope->labels, name, length, &index, sizeof(index)) < 0)
        return -1;
    return ptx_builder_add(builder, &(struct ptx_instruction){.opcode = PTX_LABEL_OP});
}

static int add_branch(struct ptx_builder *builder, struct ptx_operand guard, const char *label,
                      size_t length)
{
    struct ptx_operand target = {.kind = PTX_TARGET, .index = PTX_NONE};
    target.text = arena_copy(builder->arena, label, length);
    if (!target.text)
        return error_no_memory(builder->error);
    struct ptx_instruction branch = {
        .opcode = PTX_BRA_OP, .guard = guard, .operands = &target, .operand_count = 1};
    return ptx_builder_add(builder, &branch);
}

static int take_branch(struct ptx_builder *builder, struct ptx_scanner *label,
                       struct ptx_operand guard)
{
    if (!ptx_scanner_is_name(label))
        return ptx_scanner_fail(label, "is not a label", builder->error);
    if (add_branch(builder, guard, label->token, label->length) < 0)
        return -1;
    ptx_scanner_next(label);
    return 0;
}

/* A label may follow its use, so a scope resolves branches when it closes. */
static void close_scope(struct ptx_builder *builder, uint32_t first)
{
    for (uint32_t i = first; builder->scope->labels && i < builder->code->instruction_count; i++) {
        struct ptx_operand *target = builder->code->instructions[i].operands;
        if (target->kind != PTX_TARGET || target->index != PTX_NONE)
            continue;
        const uint32_t *index =
            name_table_find(builder->scope->labels, target->text, strlen(target->text));
        if (index)
            target->index = *index;
    }
    builder->scope = builder->scope->outer;
}

static int add_case(struct ptx_builder *builder, struct ptx_operand index, uint64_t value,
                    struct ptx_scanner *label)
{
    struct ptx_operand operands[] = {{0}, index, {.kind = PTX_INTEGER, .value = value}};
    struct ptx_instruction comparison = {
        .opcode = PTX_SETP_OP,
        .mnemonic = "setp.eq.u32",
        .modifiers = ".eq",
        .type = {PTX_UNSIGNED, 32},
        .first_type = {PTX_UNSIGNED, 32},
        .operands = operands,
        .operand_count = 3,
        .result_count = 1,
    };
    if (ptx_builder_new_register(builder, (struct ptx_type){PTX_PREDICATE, 1}, operands) < 0 ||
        ptx_builder_add(builder, &comparison) < 0)
        return -1;
    return take_branch(builder, label, operands[0]);
}

/* The compiler makes a table of these comparisons again. */
static int read_indexed_branch(struct ptx_builder *builder)
{
    struct ptx_scanner *scanner = &builder->scanner;
    struct ptx_operand index;
    if (ptx_read_operand(builder, &index) < 0 || ptx_scanner_expect(scanner, ",", builder->error))
        return -1;
    const struct ptx_scanner *table = NULL;
    for (struct ptx_scope *scope = builder->scope; scope && !table; scope = scope->outer)
        table = name_table_find(scope->tables, scanner->token, scanner->length);
    if (!table || index.kind != PTX_REGISTER)
        return ptx_scanner_fail(scanner, "is not a list of targets for a register", builder->error);
    ptx_scanner_next(scanner);
    struct ptx_scanner label = *table;
    for (uint64_t value = 0;; value++) {
        struct ptx_scanner ahead = label;
        ptx_scanner_next(&ahead);
        if (!ptx_scanner_accept(&ahead, ","))
            return take_branch(builder, &label, (struct ptx_operand){0});
        if (add_case(builder, index, value, &label) < 0)
            return -1;
        label = ahead;
    }
}

static int read_arguments(struct ptx_builder *builder, struct arguments *arguments)
{
    struct ptx_scanner *scanner = &builder->scanner;
    if (!ptx_scanner_accept(scanner, "(") || ptx_scanner_accept(scanner, ")"))
        return 0;
    do {
        struct ptx_scanner name = *scanner;
        struct ptx_operand operand;
        if (ptx_read_operand(builder, &operand) < 0)
            return -1;
        if (arguments->count == MOST_ARGUMENTS || operand.kind != PTX_SYMBOL || operand.value ||
            builder->code->symbols[operand.index].kind != PTX_CALL_PARAMETER)
            return ptx_scanner_fail(&name, "is not supported as an argument", builder->error);
        arguments->items[arguments->count++] = operand;
    } while (ptx_scanner_accept(scanner, ","));
    return ptx_scanner_expect(scanner, ")", builder->error);
}

/* A function's parameter is another name for the caller's argument. */
static int bind_parameter(struct ptx_builder *builder, struct arguments *arguments)
{
    struct ptx_symbol symbol;
    if (ptx_module_read_variable(&builder->scanner, builder->scratch, &symbol, builder->error) < 0)
        return -1;
    if (arguments->taken == arguments->count)
        return error_set(builder->error, "a call has no argument for %s", symbol.name);
    const struct ptx_operand *argument = &arguments->items[arguments->taken++];
    return ptx_builder_name(builder, &builder->scope->operands, symbol.name, strlen(symbol.name),
                            argument, sizeof(*argument));
}

static int add_kernel_parameter(struct ptx_builder *builder)
{
    struct ptx_operand operand;
    if (ptx_builder_declare_variable(builder, &operand) < 0)
        return -1;
    struct ptx_symbol *symbol = &builder->code->symbols[operand.index];
    if (symbol->kind != PTX_CALL_PARAMETER || !symbol->size ||
        symbol->size > MOST_PARAMETER_BYTES || symbol->size % symbol->alignment)
        return error_set(builder->error, "the parameter %s is not supported", symbol->name);
    symbol->kind = PTX_KERNEL_PARAMETER;
    builder->code->parameter_count++;
    return 0;
}

static int read_parameters(struct ptx_builder *builder, struct arguments *arguments)
{
    struct ptx_scanner *scanner = &builder->scanner;
    if (!ptx_scanner_accept(scanner, "(") || ptx_scanner_accept(scanner, ")"))
        return 0;
    do {
        if ((arguments ? bind_parameter(builder, arguments) : add_kernel_parameter(builder)) < 0)
            return -1;
    } while (ptx_scanner_accept(scanner, ","));
    return ptx_scanner_expect(scanner, ")", builder->error);
}

static int read_directives(struct ptx_builder *builder)
{
    static const char *const harmless[] = {
        ".maxntid", ".reqntid", ".minnctapersm", ".maxnreg", ".maxnctapersm", ".noreturn", NULL};
    struct ptx_scanner *scanner = &builder->scanner;
    while (!ptx_scanner_is(scanner, "{")) {
        struct ptx_scanner directive = *scanner;
        uint64_t value = 0;
        if (chars_index(scanner->token, scanner->length, harmless) < 0)
            return ptx_scanner_fail(scanner, "is not a directive that is supported",
                                    builder->error);
        ptx_scanner_next(scanner);
        while (scanner->length && chars_is_digit(*scanner->token)) {
            if (ptx_scanner_integer(scanner, &value, builder->error) < 0)
                return -1;
            ptx_scanner_accept(scanner, ",");
        }
        builder->code->requires_block |= ptx_scanner_is(&directive, ".reqntid");
        if (ptx_scanner_is(&directive, ".minnctapersm"))
            builder->code->least_blocks = (unsigned)value;
    }
    return 0;
}

static int check_labels(struct ptx_builder *builder, uint32_t first)
{
    for (uint32_t i = first; i < builder->code->instruction_count; i++) {
        const struct ptx_operand *target = builder->code->instructions[i].operands;
        if (target->kind == PTX_TARGET && target->index == PTX_NONE &&
            strcmp(target->text, EXIT_LABEL) != 0)
            return error_set(builder->error, "the label %s is unknown", target->text);
    }
    return 0;
}

/* Without arguments it is the kernel. */
static int read_function(struct parser *parser, const struct ptx_declaration *function,
                         struct arguments *arguments)
{
    struct ptx_builder *builder = &parser->builder;
    uint32_t first = builder->code->instruction_count;
    builder->scope = arena_array(builder->scratch, 1, sizeof(*builder->scope));
    if (!builder->scope)
        return error_no_memory(builder->error);
    builder->scanner = function->start;
    ptx_scanner_next(&builder->scanner);
    if (arguments && read_parameters(builder, arguments) < 0)
        return -1;
    ptx_scanner_next(&builder->scanner);
    if (read_parameters(builder, arguments) < 0 || read_directives(builder) < 0 ||
        read_scope(parser) < 0 || add_label(builder, RETURN_LABEL, strlen(RETURN_LABEL)) < 0 ||
        (!arguments && add_label(builder, EXIT_LABEL, strlen(EXIT_LABEL)) < 0))
        return -1;
    close_scope(builder, first);
    parser->bytes_read += (size_t)(builder->scanner.token - function->start.token);
    if (parser->bytes_read > MOST_BYTES_READ)
        return error_set(builder->error, "the kernel's functions are too long to inline");
    if (arguments && arguments->taken != arguments->count)
        return error_set(builder->error, "a call has too many arguments");
    return check_labels(builder, first);
}

static int inline_call(struct parser *parser, const struct ptx_scanner *name,
                       const struct ptx_declaration *function, struct arguments *arguments)
{
    struct ptx_builder *builder = &parser->builder;
    for (const struct call *call = parser->call; call; call = call->caller)
        if (call->function == function)
            return ptx_scanner_fail(name, "is called recursively", builder->error);
    struct call call = {parser->call, function};
    struct ptx_scope *scope = builder->scope;
    struct ptx_scanner resume = builder->scanner;
    parser->call = &call;
    int status = read_function(parser, function, arguments);
    parser->call = call.caller;
    builder->scope = scope;
    builder->scanner = resume;
    return status;
}

/* printf and assert become instructions, with their arguments in registers. */
static int add_system_call(struct ptx_builder *builder, enum ptx_opcode opcode,
                           const struct arguments *arguments)
{
    struct ptx_operand operands[MOST_ARGUMENTS];
    struct ptx_instruction call = {
        .opcode = opcode,
        .operands = operands,
        .operand_count = arguments->count,
        .result_count = ptx_opcodes[opcode].results == PTX_RESULT,
    };
    if (arguments->count != ptx_opcodes[opcode].least_operands)
        return error_set(builder->error, "a call of printf or assert has other arguments");
    for (unsigned i = 0; i < arguments->count; i++)
        if (ptx_parameter_register(builder, arguments->items[i], &operands[i]) < 0 ||
            (i >= call.result_count &&
             ptx_parameter_access(builder, PTX_LD_OP, arguments->items[i], operands[i]) < 0))
            return -1;
    if (ptx_builder_add(builder, &call) < 0)
        return -1;
    return call.result_count
               ? ptx_parameter_access(builder, PTX_ST_OP, arguments->items[0], operands[0])
               : 0;
}

static int read_call(struct parser *parser)
{
    struct ptx_builder *builder = &parser->builder;
    struct ptx_scanner *scanner = &builder->scanner;
    struct arguments arguments = {0};
    if (read_arguments(builder, &arguments) < 0)
        return -1;
    ptx_scanner_accept(scanner, ",");
    struct ptx_scanner name = *scanner;
    const struct ptx_declaration *function =
        ptx_module_find(&builder->module, name.text, name.token, name.length);
    if (!function || !ptx_scanner_is(&function->start, ".func"))
        return ptx_scanner_fail(&name, "is called indirectly", builder->error);
    ptx_scanner_next(scanner);
    if (ptx_scanner_accept(scanner, ",") && read_arguments(builder, &arguments) < 0)
        return -1;
    if (function->is_defined)
        return inline_call(parser, &name, function, &arguments);
    if (ptx_scanner_is(&name, "vprintf"))
        return add_system_call(builder, PTX_PRINTF_OP, &arguments);
    if (ptx_scanner_is(&name, "__assertfail"))
        return add_system_call(builder, PTX_ASSERT_OP, &arguments);
    return ptx_scanner_fail(&name, "is a function whose PTX is not at hand", builder->error);
}

static bool accept_control(struct ptx_scanner *scanner, const char *word)
{
    size_t length = strlen(word);
    if (scanner->length < length || memcmp(scanner->token, word, length) != 0 ||
        (scanner->length > length &&
         !chars_equals(scanner->token + length, scanner->length - length, ".uni")))
        return false;
    ptx_scanner_next(scanner);
    return true;
}

/* What becomes several instructions gets a branch around it in place of its guard. */
static int read_guarded(struct parser *parser, struct ptx_operand guard, bool is_call)
{
    struct ptx_builder *builder = &parser->builder;
    struct ptx_code *code = builder->code;
    uint32_t branch = code->instruction_count;
    guard.is_negated = !guard.is_negated;
    if ((guard.kind && add_branch(builder, guard, "", 0) < 0) ||
        (is_call ? read_call(parser) : read_indexed_branch(builder)) < 0)
        return -1;
    if (!guard.kind)
        return 0;
    code->instructions[branch].operands[0].index = code->instruction_count;
    return ptx_builder_add(builder, &(struct ptx_instruction){.opcode = PTX_LABEL_OP});
}

static int read_operation(struct parser *parser)
{
    struct ptx_builder *builder = &parser->builder;
    struct ptx_scanner *scanner = &builder->scanner;
    struct ptx_operand guard = {0};
    if (ptx_scanner_accept(scanner, "@")) {
        if (ptx_read_operand(builder, &guard) < 0)
            return -1;
        if (guard.kind != PTX_REGISTER || builder->code->registers[guard.index].bits != 1)
            return ptx_scanner_fail(scanner, "has a guard that is no predicate", builder->error);
    }
    if (accept_control(scanner, "bra"))
        return take_branch(builder, scanner, guard);
    if (accept_control(scanner, "ret"))
        return add_branch(builder, guard, RETURN_LABEL, strlen(RETURN_LABEL));
    if (accept_control(scanner, "exit"))
        return add_branch(builder, guard, EXIT_LABEL, strlen(EXIT_LABEL));
    bool is_call = accept_control(scanner, "call");
    if (is_call || accept_control(scanner, "brx.idx"))
        return read_guarded(parser, guard, is_call);
    return ptx_read_instruction(builder, guard);
}

static void skip_to_semicolon(struct ptx_scanner *scanner)
{
    while (scanner->length && !ptx_scanner_is(scanner, ";"))
        ptx_scanner_next(scanner);
}

static int read_label(struct ptx_builder *builder, const struct ptx_scanner *name)
{
    struct ptx_scanner *scanner = &builder->scanner;
    if (ptx_scanner_is(scanner, ".callprototype") || ptx_scanner_is(scanner, ".calltargets"))
        return ptx_scanner_fail(name, "is for a function that is called indirectly",
                                builder->error);
    if (!ptx_scanner_accept(scanner, ".branchtargets"))
        return add_label(builder, name->token, name->length);
    struct ptx_scanner list = *scanner;
    skip_to_semicolon(scanner);
    return ptx_builder_name(builder, &builder->scope->tables, name->token, name->length, &list,
                            sizeof(list));
}

static int read_directive(struct ptx_builder *builder)
{
    struct ptx_scanner *scanner = &builder->scanner;
    struct ptx_operand variable;
    if (ptx_scanner_is(scanner, ".reg"))
        return ptx_builder_declare_registers(builder);
    if (!ptx_scanner_accept(scanner, ".pragma"))
        return ptx_builder_declare_variable(builder, &variable);
    bool stops_unrolling = ptx_scanner_is(scanner, "\"nounroll\"");
    skip_to_semicolon(scanner);
    return stops_unrolling
               ? ptx_builder_add(builder, &(struct ptx_instruction){.opcode = PTX_NO_UNROLL_OP})
               : 0;
}

static int read_statement(struct parser *parser)
{
    struct ptx_builder *builder = &parser->builder;
    struct ptx_scanner *scanner = &builder->scanner, first = *scanner, ahead = *scanner;
    if (ptx_scanner_is(scanner, "{"))
        return read_scope(parser);
    if (ptx_scanner_accept(scanner, ";"))
        return 0;
    if (ptx_scanner_is(scanner, ".loc")) {
        ptx_scanner_skip_line(scanner);
        return 0;
    }
    ptx_scanner_next(&ahead);
    if (ptx_scanner_is_name(&first) && ptx_scanner_accept(&ahead, ":")) {
        *scanner = ahead;
        return read_label(builder, &first);
    }
    bool is_directive = first.length && *first.token == '.';
    if ((is_directive ? read_directive(builder) : read_operation(parser)) < 0)
        return -1;
    return ptx_scanner_expect(scanner, ";", builder->error);
}

static int read_scope(struct parser *parser)
{
    struct ptx_builder *builder = &parser->builder;
    uint32_t first = builder->code->instruction_count;
    if (++parser->depth > MOST_DEPTH)
        return ptx_scanner_fail(&builder->scanner, "is nested too deeply", builder->error);
    struct ptx_scope *scope = arena_array(builder->scratch, 1, sizeof(*scope));
    if (!scope)
        return error_no_memory(builder->error);
    scope->outer = builder->scope;
    builder->scope = scope;
    ptx_scanner_next(&builder->scanner);
    while (!ptx_scanner_accept(&builder->scanner, "}"))
        if (read_statement(parser) < 0)
            return -1;
    close_scope(builder, first);
    parser->depth--;
    return 0;
}

static int read_kernel(struct parser *parser, const char *symbol)
{
    struct ptx_builder *builder = &parser->builder;
    struct ptx_module *module = &builder->module;
    if (!module->text_count)
        return error_set(builder->error, "there is no PTX");
    if (ptx_module_index(module, builder->scratch, builder->error) < 0)
        return -1;
    const struct ptx_declaration *kernel =
        ptx_module_find(module, module->texts, symbol, strlen(symbol));
    if (!kernel || !kernel->is_defined || !ptx_scanner_is(&kernel->start, ".entry"))
        return error_set(builder->error, "the PTX does not define this kernel");
    builder->code->target = module->target;
    builder->code->name = arena_string(builder->arena, symbol);
    if (!builder->code->name)
        return error_no_memory(builder->error);
    return read_function(parser, kernel, NULL) < 0 ? -1 : ptx_parameters_simplify(builder);
}

int ptx_parse(const struct blob *texts, size_t text_count, const char *symbol, struct arena *arena,
              struct ptx_code *code, struct error *error)
{
    struct arena scratch = {0};
    struct parser parser = {
        .builder = {.code = code, .arena = arena, .scratch = &scratch, .error = error},
    };
    parser.builder.module = (struct ptx_module){.texts = texts, .text_count = text_count};
    int status = read_kernel(&parser, symbol);
    arena_clear(&scratch);
    return status;
}
