#include "policy/parse/operand.h"

#include "policy/base/chars.h"
#include "policy/base/number.h"
#include "policy/base/text.h"
#include "policy/candidate.h"

static const struct builtin {
    const char *name;
    struct instruction load;
} builtins[] = {
    {"grid.x", {.opcode = OP_GRID, .index = 0}},
    {"grid.y", {.opcode = OP_GRID, .index = 1}},
    {"grid.z", {.opcode = OP_GRID, .index = 2}},
    {"block.x", {.opcode = OP_BLOCK, .index = 0}},
    {"block.y", {.opcode = OP_BLOCK, .index = 1}},
    {"block.z", {.opcode = OP_BLOCK, .index = 2}},
    {"threads.x", {.opcode = OP_THREADS, .index = 0}},
    {"threads.y", {.opcode = OP_THREADS, .index = 1}},
    {"threads.z", {.opcode = OP_THREADS, .index = 2}},
    {"shared", {.opcode = OP_SHARED}},
    {"device.sms", {.opcode = OP_SMS}},
    {"device.cc", {.opcode = OP_CC}},
    {"device.max_shared", {.opcode = OP_MAX_SHARED}},
    {"nullptr", {.opcode = OP_CONSTANT}},
    {"NULL", {.opcode = OP_CONSTANT}},
};

/* False and true alternate. */
static const char *const truths[] = {"false", "true", "False", "True", "FALSE", "TRUE", NULL};

bool operand_is_builtin(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (chars_equals(builtins[i].name, chars_word_length(builtins[i].name), word))
            return true;
    return chars_index(word, strlen(word), truths) >= 0;
}

static int parse_number(struct cursor *cursor, struct instruction *load)
{
    const char *text = cursor->at;
    size_t length = 0;
    while (chars_is_word(text[length]) || chars_is_one_of(text[length], ".'"))
        length++;
    size_t digits = length;
    while (chars_is_one_of(text[digits - 1], "uUlL"))
        digits--;
    *load = (struct instruction){.opcode = OP_CONSTANT};
    enum number_status status = number_signed(text, digits, &load->operand);
    if (status != NUMBER_OK)
        return cursor_error(cursor, "'%.*s' %s", (int)length, text,
                            status == NUMBER_MALFORMED
                                ? "is not an integer, and expressions have only those"
                                : number_problem(status));
    cursor_skip(cursor, length);
    return 0;
}

static int load_argument(const struct cursor *cursor, size_t length, struct symbol *symbol,
                         struct instruction *load)
{
    enum field_kind kind = symbol->type->kind;
    const char *next = chars_skip_spaces(cursor->at + length);
    if (kind == FIELD_POINTER && (text_after(next, "->") || *next == '['))
        return symbol_refuse_part(cursor->reader, cursor->node, cursor->at, symbol);
    if (kind == FIELD_OPAQUE && !symbol->type->members)
        return cursor_error(cursor,
                            "'%s' has an unknown type; in `args`, declare an enum as an integer, "
                            "and a struct with its members",
                            symbol->name);
    if (!symbol_is_integer(symbol) && !symbol_is_pointer(symbol))
        return cursor_error(cursor, "'%s' %s, and expressions take only integers and pointers",
                            symbol->name,
                            kind == FIELD_FLOAT ? "is floating-point" : "is not a single number");
    symbol->is_used = true;
    *load = symbol_load(symbol);
    return 0;
}

static int load_param(const struct cursor *cursor, const struct variant *variant, int param,
                      struct instruction *load)
{
    const char *word = variant->param_words[param];
    if (word)
        return cursor_error(cursor, "the param '%s' has the value '%s', which is not an integer",
                            variant->param_names[param], word);
    *load = (struct instruction){.opcode = OP_PARAM, .index = (uint16_t)param};
    return 0;
}

static bool has_value(const struct symbol *symbol)
{
    return !symbol->type->members;
}

static int refuse_name(const struct cursor *cursor, const struct vocabulary *vocabulary,
                       size_t length)
{
    const struct variant *variant = vocabulary->variant;
    struct suggestion nearest = {.word = cursor->at, .length = length};
    if (chars_equals(cursor->at, length, "not"))
        return cursor_error(cursor, "write ! for 'not', with the whole expression in quotes");
    if (symbol_check_typed(cursor->reader, vocabulary->symbols, cursor->node, cursor->at, length) <
        0)
        return -1;
    symbol_offer(vocabulary->symbols, has_value, &nearest);
    for (size_t i = 0; variant && i < variant->param_count; i++)
        suggestion_offer(&nearest, variant->param_names[i]);
    for (size_t i = 0; vocabulary->has_globals && i < vocabulary->rule->global_count; i++)
        suggestion_offer(&nearest, vocabulary->rule->globals[i]);
    /* A built-in name that is merely the nearest says nothing about a missing declaration. */
    struct suggestion with_builtins = nearest;
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        suggestion_offer(&with_builtins, builtins[i].name);
    if (suggestion_is_close(&with_builtins))
        nearest = with_builtins;
    return node_error_unknown(cursor->reader, cursor->node, &nearest,
                              variant ? "declared in `args` or `params`"
                                      : "declared in `args` (only a variant can use params)");
}

static int load_name(const struct cursor *cursor, const struct vocabulary *vocabulary,
                     size_t length, struct instruction *load)
{
    const char *name = cursor->at;
    *load = (struct instruction){.opcode = OP_PARAM};
    if (vocabulary->has_index && chars_equals(name, length, "index"))
        return 0;
    struct symbol *symbol;
    if (symbol_find(cursor->reader, vocabulary->symbols, cursor->node, name, length, &symbol) < 0)
        return -1;
    if (symbol)
        return load_argument(cursor, length, symbol, load);
    int param = vocabulary->variant ? variant_find_param(vocabulary->variant, name, length) : -1;
    if (param >= 0)
        return load_param(cursor, vocabulary->variant, param, load);
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        *load = builtins[i].load;
        if (chars_equals(name, length, builtins[i].name))
            return 0;
    }
    int truth = chars_index(name, length, truths);
    *load = (struct instruction){.opcode = OP_CONSTANT, .operand = truth % 2};
    if (truth >= 0)
        return 0;
    for (size_t i = 0; i < vocabulary->rule->global_count; i++) {
        *load = (struct instruction){.opcode = OP_GLOBAL, .index = (uint16_t)i};
        if (chars_equals(name, length, vocabulary->rule->globals[i]))
            return vocabulary->has_globals
                       ? 0
                       : cursor_error(cursor, "the global '%.*s' can only be used in `pass`",
                                      (int)length, name);
    }
    return refuse_name(cursor, vocabulary, length);
}

int operand_parse(struct cursor *cursor, const struct vocabulary *vocabulary,
                  struct instruction *load)
{
    if (chars_is_digit(*cursor->at))
        return parse_number(cursor, load);
    if (!vocabulary->symbols)
        return cursor_expected(cursor, "a number for the length of an array inside a struct");
    size_t length = symbol_name_length(cursor->at);
    if (!length)
        return cursor_expected(cursor, "a number or a name");
    if (memchr(cursor->at, '*', length))
        return cursor_error(cursor,
                            "only extent(), product() and element() take an array with [*]");
    if (load_name(cursor, vocabulary, length, load) < 0)
        return -1;
    cursor_skip(cursor, length);
    return 0;
}

int operand_parse_array(struct cursor *cursor, const struct vocabulary *vocabulary,
                        struct instruction *read)
{
    size_t length = symbol_name_length(cursor->at);
    const char *star = memchr(cursor->at, '*', length);
    if (!vocabulary->symbols || !star || star != memrchr(cursor->at, '*', length))
        return cursor_error(cursor, "expected an array in `args` with one index written as *, such "
                                    "as p.sizes[*]");
    struct symbol_row row;
    if (symbol_find_row(cursor->reader, vocabulary->symbols, cursor->node, cursor->at, length,
                        &row) < 0)
        return -1;
    if (!row.first)
        return refuse_name(cursor, vocabulary, length);
    if (!symbol_is_integer(row.first))
        return cursor_error(cursor, "'%.*s' are not integers", (int)length, cursor->at);
    struct instruction load = symbol_load(row.first);
    struct array_operand array = {(uint16_t)load.operand, (uint16_t)row.step, (uint16_t)row.length,
                                  load.opcode};
    read->index = load.index;
    memcpy(&read->operand, &array, sizeof array);
    cursor_skip(cursor, length);
    return 0;
}
