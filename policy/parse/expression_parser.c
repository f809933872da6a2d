#include "policy/parse/expression_parser.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"
#include "policy/parse/power.h"
#include "policy/parse/specifier.h"
#include "policy/simplify.h"
#include "policy/yaml/value.h"

#define BUCKET_ALONE "bucket() can only be a whole entry of `key`"
#define EQUALITY 6   /* The precedence of == and !=. */
#define RELATIONAL 7 /* That of < and its like. */

struct parser {
    struct cursor cursor;
    const struct vocabulary *vocabulary;
    struct instruction *code;
    size_t count;
    unsigned depth;
    const char *operand; /* Of the last primary, if that is one name or number. */
};

/* A token comes before those that it starts with. */
static const struct binary {
    const char *token;
    unsigned precedence;
    enum opcode opcode;
} binaries[] = {
    {"||", 1, OP_JUMP_UNLESS_ZERO},
    {"&&", 2, OP_JUMP_IF_ZERO},
    {"|", 3, OP_OR},
    {"^", 4, OP_XOR},
    {"&", 5, OP_AND},
    {"==", EQUALITY, OP_EQUAL},
    {"!=", EQUALITY, OP_NOT_EQUAL},
    {"<<", 8, OP_SHIFT_LEFT},
    {">>", 8, OP_SHIFT_RIGHT},
    {"<=", RELATIONAL, OP_LESS_EQUAL},
    {">=", RELATIONAL, OP_GREATER_EQUAL},
    {"<", RELATIONAL, OP_LESS},
    {">", RELATIONAL, OP_GREATER},
    {"+", 9, OP_ADD},
    {"-", 9, OP_SUBTRACT},
    {"*", 10, OP_MULTIPLY},
    {"/", 10, OP_DIVIDE},
    {"%", 10, OP_REMAINDER},
};

static const struct function {
    const char *name;
    enum opcode opcode;
    unsigned arity;
    bool takes_more;
} functions[] = {
    {"ceil_div", OP_CEIL_DIV, 2, false},
    {"min", OP_MIN, 2, true},
    {"max", OP_MAX, 2, true},
    {"next_pow2", OP_NEXT_POW2, 1, false},
    {"aligned", OP_ALIGNED, 2, false},
    {"if", OP_JUMP, 3, false},
};

/* Those that have no opcode. */
static const char *const special_functions[] = {"bucket", "sizeof", NULL};

/* Params may have these names. */
static const char *const array_functions[] = {"extent", "product", "element", NULL};
static const enum opcode array_opcodes[] = {OP_EXTENT, OP_PRODUCT, OP_ELEMENT};

/* Operators of other languages, and ours for them. */
static const char *const foreign[][2] = {{"and", "&&"}, {"or", "||"}, {"=", "=="}};

/* Each of the parse functions leaves its value in the slot that it is given. */
static int parse_conditional(struct parser *parser, unsigned slot);

static int emit_instruction(struct parser *parser, struct instruction instruction, unsigned slot)
{
    parser->code = arena_grow(parser->cursor.reader->scratch, parser->code, parser->count,
                              sizeof(instruction));
    if (!parser->code)
        return -1;
    instruction.slot = (uint8_t)slot;
    parser->code[parser->count++] = instruction;
    return 0;
}

static int emit(struct parser *parser, enum opcode opcode, unsigned slot)
{
    return emit_instruction(parser, (struct instruction){.opcode = (uint8_t)opcode}, slot);
}

/* Makes the jump with that index lead to the next instruction to be emitted. */
static void land(struct parser *parser, size_t jump)
{
    parser->code[jump].operand = (int64_t)(parser->count - jump - 1);
}

/* Parses the two values that a condition in the slot chooses from. */
static int parse_branches(struct parser *parser, const char *separator, unsigned slot)
{
    size_t to_second = parser->count;
    if (emit(parser, OP_JUMP_IF_ZERO, slot) < 0 || parse_conditional(parser, slot) < 0)
        return -1;
    size_t to_end = parser->count;
    if (emit(parser, OP_JUMP, slot) < 0 || cursor_expect(&parser->cursor, separator) < 0)
        return -1;
    land(parser, to_second);
    if (parse_conditional(parser, slot) < 0)
        return -1;
    land(parser, to_end);
    return 0;
}

static int parse_arguments(struct parser *parser, const struct function *function, unsigned slot)
{
    struct cursor *cursor = &parser->cursor;
    if (parse_conditional(parser, slot) < 0)
        return -1;
    if (function->opcode == OP_JUMP)
        return cursor_expect(cursor, ",") < 0 ? -1 : parse_branches(parser, ",", slot);
    unsigned count = 1;
    for (; cursor_take(cursor, ","); count++)
        if (parse_conditional(parser, slot + 1) < 0 || emit(parser, function->opcode, slot) < 0)
            return -1;
    bool is_counted = *cursor->at == ')';
    if (is_counted && (function->takes_more ? count < function->arity : count != function->arity))
        return cursor_error(cursor, "%s() takes %u%s argument%s, not %u", function->name,
                            function->arity, function->takes_more ? " or more" : "",
                            function->arity == 1 ? "" : "s", count);
    return function->arity == 1 ? emit(parser, function->opcode, slot) : 0;
}

static int parse_sizeof(struct parser *parser, unsigned slot)
{
    struct cursor *cursor = &parser->cursor;
    struct type type = {0};
    cursor_take(cursor, "(");
    specifier_qualifiers(cursor, &type);
    struct cursor start = *cursor;
    if (specifier_type(cursor, &type) < 0)
        return -1;
    specifier_qualifiers(cursor, &type);
    while (cursor_take(cursor, "*"))
        type = type_pointer(NULL);
    if (!type.size)
        return cursor_error(&start, "sizeof() takes a known type such as float, not '%s'",
                            type.name);
    struct instruction load = {.opcode = OP_CONSTANT, .operand = (int64_t)type.size};
    return cursor_expect(cursor, ")") < 0 ? -1 : emit_instruction(parser, load, slot);
}

static int parse_array(struct parser *parser, enum opcode opcode, unsigned slot)
{
    struct instruction read = {.opcode = (uint8_t)opcode};
    if (cursor_expect(&parser->cursor, ",") < 0 ||
        operand_parse_array(&parser->cursor, parser->vocabulary, &read) < 0)
        return -1;
    return emit_instruction(parser, read, slot);
}

static int parse_array_call(struct parser *parser, enum opcode opcode, unsigned slot)
{
    cursor_take(&parser->cursor, "(");
    if (parse_conditional(parser, slot) < 0 ||
        (opcode == OP_EXTENT && parse_array(parser, OP_EXTENT_SIZES, slot) < 0) ||
        parse_array(parser, opcode, slot) < 0)
        return -1;
    return cursor_expect(&parser->cursor, ")");
}

static int parse_call(struct parser *parser, unsigned slot)
{
    struct cursor *cursor = &parser->cursor;
    struct suggestion nearest = {.word = cursor->at, .length = chars_word_length(cursor->at)};
    if (chars_equals(nearest.word, nearest.length, "bucket"))
        return cursor_error(cursor, BUCKET_ALONE);
    if (cursor_take(cursor, "sizeof"))
        return parse_sizeof(parser, slot);
    for (size_t i = 0; array_functions[i]; i++)
        if (cursor_take(cursor, array_functions[i]))
            return parse_array_call(parser, array_opcodes[i], slot);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (!cursor_take(cursor, functions[i].name))
            continue;
        cursor_take(cursor, "(");
        return parse_arguments(parser, &functions[i], slot) < 0 ? -1 : cursor_expect(cursor, ")");
    }
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        suggestion_offer(&nearest, functions[i].name);
    suggestion_offer_all(&nearest, special_functions);
    suggestion_offer_all(&nearest, array_functions);
    return node_error_unknown(cursor->reader, cursor->node, &nearest, "a function");
}

static int parse_value(struct parser *parser, unsigned slot)
{
    struct cursor *cursor = &parser->cursor;
    if (cursor_take(cursor, "("))
        return parse_conditional(parser, slot) < 0 ? -1 : cursor_expect(cursor, ")");
    size_t length = chars_identifier_length(cursor->at);
    if (length && *chars_skip_spaces(cursor->at + length) == '(')
        return parse_call(parser, slot);
    struct instruction load;
    parser->operand = cursor->at;
    if (operand_parse(cursor, parser->vocabulary, &load) < 0)
        return -1;
    return emit_instruction(parser, load, slot);
}

static int parse_primary(struct parser *parser, unsigned slot)
{
    size_t start = parser->count;
    parser->operand = NULL;
    int result = parse_value(parser, slot);
    if (parser->count != start + 1)
        parser->operand = NULL;
    return result;
}

/* Every way to recurse passes through here, so this bounds both the stack and the slots. */
static int descend(struct parser *parser, unsigned slot)
{
    if (++parser->depth <= EXPRESSION_MAX_DEPTH && slot < EXPRESSION_MAX_DEPTH)
        return 0;
    return cursor_error(&parser->cursor, "the expression nests beyond the limit of %d levels",
                        EXPRESSION_MAX_DEPTH);
}

static int parse_unary(struct parser *parser, unsigned slot)
{
    char sign = *parser->cursor.at;
    bool has_sign = chars_is_one_of(sign, "+-!~");
    cursor_skip(&parser->cursor, has_sign);
    if (!has_sign && slot < EXPRESSION_MAX_DEPTH)
        return parse_primary(parser, slot);
    if (descend(parser, slot) < 0 || parse_unary(parser, slot) < 0)
        return -1;
    parser->depth--;
    if (sign == '+')
        return 0;
    return emit(parser, sign == '-' ? OP_NEGATE : sign == '!' ? OP_NOT : OP_COMPLEMENT, slot);
}

static const struct binary *binary_at(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(binaries); i++)
        if (text_after(text, binaries[i].token))
            return &binaries[i];
    return NULL;
}

static int parse_binary(struct parser *parser, unsigned precedence, unsigned slot);

/* In a chain of && and ||, only the last value has to be made 0 or 1. */
static int parse_logical(struct parser *parser, const struct binary *binary, unsigned slot)
{
    size_t jump = parser->count;
    if (emit(parser, binary->opcode, slot) < 0 ||
        parse_binary(parser, binary->precedence + 1, slot) < 0)
        return -1;
    land(parser, jump);
    const struct binary *next = binary_at(parser->cursor.at);
    return next && next->precedence <= binary->precedence ? 0 : emit(parser, OP_TRUTH, slot);
}

static int parse_binary(struct parser *parser, unsigned precedence, unsigned slot)
{
    if (parse_unary(parser, slot) < 0)
        return -1;
    for (unsigned last = 0;;) {
        const struct binary *binary = binary_at(parser->cursor.at);
        if (!binary || binary->precedence < precedence)
            return 0;
        /* C accepts 0 < n < 64, and it always holds: a guard that guards nothing. */
        if (last == RELATIONAL && binary->precedence == RELATIONAL)
            return cursor_error(&parser->cursor, "comparisons do not chain; write a < b && b < c");
        struct left_operand left = {parser->operand, last == EQUALITY || last == RELATIONAL};
        if (power_check(&parser->cursor, left) < 0)
            return -1;
        last = binary->precedence;
        cursor_take(&parser->cursor, binary->token);
        if (binary->opcode == OP_JUMP_IF_ZERO || binary->opcode == OP_JUMP_UNLESS_ZERO) {
            if (parse_logical(parser, binary, slot) < 0)
                return -1;
        } else if (parse_binary(parser, binary->precedence + 1, slot + 1) < 0 ||
                   emit(parser, binary->opcode, slot) < 0) {
            return -1;
        }
    }
}

static int parse_conditional(struct parser *parser, unsigned slot)
{
    struct cursor *cursor = &parser->cursor;
    if (descend(parser, slot) < 0 || parse_binary(parser, 1, slot) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        struct cursor ahead = *cursor;
        if (cursor_take(&ahead, foreign[i][0]))
            return cursor_error(cursor, "write %s for '%s'", foreign[i][1], foreign[i][0]);
    }
    if (cursor_take(cursor, "?") && parse_branches(parser, ":", slot) < 0)
        return -1;
    parser->depth--;
    return 0;
}

/* An expression may run over several lines of the policy, but is quoted in one line of a log. */
static const char *one_line(struct arena *arena, const char *text)
{
    char *line = arena_array(arena, strlen(text) + 1, 1);
    for (char *end = line; line && *text; end++) {
        *end = (char)(chars_is_space(*text) ? ' ' : *text);
        text = chars_is_space(*text) ? chars_skip_spaces(text) : text + 1;
    }
    return line;
}

static int finish(const struct parser *parser, const struct expression **result)
{
    const struct cursor *cursor = &parser->cursor;
    if (*cursor->at)
        return cursor_expected(cursor, "an operator");
    struct arena *kept = cursor->reader->kept;
    struct instruction *written = arena_array(kept, parser->count + 1, sizeof(*written));
    const char *text = one_line(kept, cursor->node->text);
    if (!written || !text)
        return -1;
    memcpy(written, parser->code, parser->count * sizeof(*written));
    written[parser->count].opcode = OP_END;
    struct expression parsed = {.text = text, .written = written, .written_count = parser->count};
    *result = simplify_expression(kept, &parsed, &(struct scope){0});
    return *result ? 0 : -1;
}

int expression_parse(const struct reader *reader, const struct node *node,
                     const struct vocabulary *vocabulary, const struct expression **expression)
{
    *expression = NULL;
    if (!node)
        return 0;
    struct parser parser = {.cursor = {reader, node, node->text}, .vocabulary = vocabulary};
    if (value_check_text(reader, node) < 0 || parse_conditional(&parser, 0) < 0)
        return -1;
    return finish(&parser, expression);
}

int expression_parse_key_entry(const struct reader *reader, const struct node *node,
                               const struct vocabulary *vocabulary, struct key_part *part)
{
    struct parser parser = {.cursor = {reader, node, node->text}, .vocabulary = vocabulary};
    struct cursor *cursor = &parser.cursor;
    const struct expression **expression = &part->expression;
    size_t length = strlen(node->text);
    struct symbol *symbol;
    if (symbol_find(reader, vocabulary->symbols, node, node->text, length, &symbol) < 0)
        return -1;
    if (symbol && symbol->type->kind == FIELD_FLOAT) {
        *part = (struct key_part){KEY_FLOAT, .format = symbol->type->format};
        cursor_skip(cursor, length);
        return emit_instruction(&parser, symbol_load(symbol), 0) < 0 ? -1
                                                                     : finish(&parser, expression);
    }
    bool is_bucket = cursor_take(cursor, "bucket") && cursor_take(cursor, "(");
    *part = (struct key_part){.kind = is_bucket ? KEY_BUCKET : KEY_EXPRESSION};
    if (!is_bucket)
        return expression_parse(reader, node, vocabulary, expression);
    if (parse_conditional(&parser, 0) < 0 || cursor_expect(cursor, ")") < 0)
        return -1;
    return *cursor->at ? node_error(reader, node, BUCKET_ALONE) : finish(&parser, expression);
}

int expression_parse_constant(const struct reader *reader, const struct node *node, int64_t *value)
{
    const struct expression *expression;
    if (expression_parse(reader, node, &(struct vocabulary){0}, &expression) < 0)
        return -1;
    if (!instruction_run(expression->code, &(struct scope){0}, value))
        return node_error(reader, node, "'%s' overflows or divides by zero", node->text);
    return 0;
}

bool expression_is_function(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(word, functions[i].name) == 0)
            return true;
    return chars_index(word, strlen(word), special_functions) >= 0;
}
