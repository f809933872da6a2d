#include "policy/load/read_checks.h"

#include "policy/load/read_args.h"
#include "policy/yaml/list.h"
#include "policy/yaml/value.h"

#include <float.h>
#include <math.h>

#define TOLERANCE_EXAMPLE "{rtol: 1e-5, atol: 1e-6}"

static int read_outputs(const struct reader *reader, const struct node *rule,
                        struct symbols *symbols, bool is_reset)
{
    const char *key = is_reset ? "reset_to_zero" : "write_only";
    struct list names;
    if (list_of_texts(reader, node_find(rule, key), LIST_SPLIT, &names) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        struct field *field;
        if (args_find_output(reader, symbols, names.items[i], key, &field) < 0)
            return -1;
        *(is_reset ? &field->buffer.reset_to_zero : &field->buffer.write_only) = true;
        if (field->buffer.reset_to_zero && field->buffer.write_only)
            return node_error(reader, names.items[i],
                              "'%s' cannot be both `reset_to_zero` and `write_only`", field->name);
    }
    return 0;
}

static int read_buffers(const struct reader *reader, const struct node *node,
                        struct symbols *symbols, bool ignore)
{
    struct list names;
    if (list_of_texts(reader, node, LIST_SPLIT, &names) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        struct symbol *symbol;
        if (args_find_buffer(reader, symbols, names.items[i], &symbol) < 0)
            return -1;
        symbol->field->buffer.ignore |= ignore;
    }
    return 0;
}

static enum number_status integer_bits(const char *text, const struct type *type, uint64_t *bits)
{
    bool truth;
    if (number_truth(text, &truth)) {
        *bits = truth;
        return NUMBER_OK;
    }
    struct integer value;
    enum number_status status = number_whole(text, &value);
    if (status != NUMBER_OK)
        return status;
    uint64_t limit = type->is_bool ? 1 : UINT64_MAX >> (64 - 8 * type->size);
    if (type->kind == FIELD_SIGNED)
        limit = limit / 2 + value.negative;
    else if (value.negative)
        limit = 0;
    *bits = value.negative ? -value.magnitude : value.magnitude;
    return value.magnitude <= limit ? NUMBER_OK : NUMBER_OUT_OF_RANGE;
}

/* Rounds to an IEEE format, since C11 has no type for the 16-bit ones. False on overflow. */
static bool encode_float(double value, int width, int fraction_bits, uint64_t *bits)
{
    int exponent_bits = width - 1 - fraction_bits;
    int least_exponent = 2 - (1 << (exponent_bits - 1));
    int exponent = value != 0 && ilogb(value) > least_exponent ? ilogb(value) : least_exponent;
    /* The leading one, and a carry out of the fraction, each add one to the exponent's field. */
    uint64_t magnitude = ((uint64_t)(exponent - least_exponent) << fraction_bits) +
                         (uint64_t)nearbyint(ldexp(fabs(value), fraction_bits - exponent));
    *bits = (uint64_t)(signbit(value) != 0) << (width - 1) | magnitude;
    return magnitude >> fraction_bits < (UINT64_C(1) << exponent_bits) - 1;
}

static enum number_status float_bits(const char *text, const struct type *type, uint64_t *bits)
{
    static const int fraction_bits[] = {[FLOAT_F16] = 10,
                                        [FLOAT_BF16] = 7,
                                        [FLOAT_F32] = FLT_MANT_DIG - 1,
                                        [FLOAT_F64] = DBL_MANT_DIG - 1};
    double value;
    enum number_status status = number_real(text, &value);
    if (status != NUMBER_OK)
        return status;
    bool fits = encode_float(value, 8 * (int)type->size, fraction_bits[type->format], bits);
    return fits ? NUMBER_OK : NUMBER_OUT_OF_RANGE;
}

static bool is_scalar(const struct symbol *symbol)
{
    return symbol->field && (symbol_is_integer(symbol) || symbol->type->kind == FIELD_FLOAT);
}

static int read_tuning_value(const struct reader *reader, struct symbols *symbols,
                             const struct node *name, const struct node *value)
{
    struct symbol *symbol;
    struct suggestion nearest = {.word = name->text, .length = strlen(name->text)};
    if (symbol_find(reader, symbols, name, nearest.word, nearest.length, &symbol) < 0)
        return -1;
    if (!symbol || !is_scalar(symbol)) {
        if (symbol_check_typed(reader, symbols, name, nearest.word, nearest.length) < 0)
            return -1;
        symbol_offer(symbols, is_scalar, &nearest);
        return node_error_unknown(reader, name, &nearest, "a scalar in `args`");
    }
    uint64_t bits = 0;
    bool is_float = symbol->type->kind == FIELD_FLOAT;
    enum number_status status = is_float ? float_bits(value->text, symbol->type, &bits)
                                         : integer_bits(value->text, symbol->type, &bits);
    if (status == NUMBER_OUT_OF_RANGE)
        return node_error(reader, value, "'%s' is out of range for the type of '%s'", value->text,
                          symbol->name);
    if (value_check_number(reader, value, status, is_float ? "a number" : "a whole number") < 0)
        return -1;
    symbol->field->has_tuning_value = true;
    for (size_t i = 0; i < symbol->type->size; i++)
        symbol->field->tuning_value[i] = (unsigned char)(bits >> 8 * i);
    return 0;
}

static int read_while_tuning(const struct reader *reader, const struct node *map,
                             struct symbols *symbols)
{
    if (value_check_map(reader, map, "{notify: 0}") < 0)
        return -1;
    for (size_t i = 0; i < map->count; i += 2)
        if (read_tuning_value(reader, symbols, map->items[i], map->items[i + 1]) < 0)
            return -1;
    return 0;
}

static int read_bound(const struct reader *reader, const struct node *node, double *bound)
{
    if (!node)
        return 0;
    if (value_check_number(reader, node, number_real(node->text, bound),
                           "a finite number such as 0.001 or 1e-5") < 0)
        return -1;
    return *bound < 0 ? node_error(reader, node, "a tolerance cannot be negative") : 0;
}

static int read_bounds(const struct reader *reader, const struct node *map, struct buffer *buffer)
{
    static const char *const keys[] = {"rtol", "atol", "mtol", NULL};
    if (value_check_map(reader, map, TOLERANCE_EXAMPLE) < 0 ||
        value_check_keys(reader, map, keys, "rtol, atol or mtol") < 0)
        return -1;
    if (!map->count)
        return node_error(reader, map, "a tolerance needs at least one of rtol, atol and mtol");
    buffer->has_tolerance = true;
    const struct node *mtol = node_find(map, "mtol");
    if (read_bound(reader, node_find(map, "rtol"), &buffer->tolerance.rtol) < 0 ||
        read_bound(reader, node_find(map, "atol"), &buffer->tolerance.atol) < 0 ||
        read_bound(reader, mtol, &buffer->tolerance.mtol) < 0)
        return -1;
    if (buffer->tolerance.mtol >= 1)
        return node_error(reader, mtol,
                          "`mtol` must be less than 1, or zeros would pass for any result");
    return 0;
}

static int read_tolerance_by_buffer(const struct reader *reader, const struct node *map,
                                    struct symbols *symbols)
{
    for (size_t i = 0; i < map->count; i += 2) {
        struct symbol *symbol;
        if (args_find_buffer(reader, symbols, map->items[i], &symbol) < 0)
            return -1;
        if (symbol->field->buffer.format == FLOAT_NONE)
            return node_error(reader, map->items[i],
                              "'%s' is not a floating-point buffer, so it is compared exactly",
                              symbol->name);
        if (read_bounds(reader, map->items[i + 1], &symbol->field->buffer) < 0)
            return -1;
    }
    return 0;
}

static bool is_by_buffer(const struct reader *reader, const struct node *node,
                         struct symbols *symbols)
{
    if (node->kind != NODE_MAP || !node->count)
        return false;
    if (node->items[1]->kind == NODE_MAP)
        return true;
    /* {out: 1e-5} is better told what `out` takes than that it is not rtol. */
    struct symbol *symbol;
    const struct node *key = node->items[0];
    return symbol_find(reader, symbols, key, key->text, strlen(key->text), &symbol) == 0 &&
           symbol && symbol_is_pointer(symbol);
}

static int read_tolerance(const struct reader *reader, const struct node *node,
                          struct symbols *symbols)
{
    struct buffer all = {0};
    if ((is_by_buffer(reader, node, symbols) ? read_tolerance_by_buffer(reader, node, symbols)
                                             : read_bounds(reader, node, &all)) < 0)
        return -1;
    bool has_effect = false;
    for (struct symbol *symbol = symbols->first; symbol; symbol = symbol->next) {
        struct buffer *buffer = symbol_is_pointer(symbol) ? &symbol->field->buffer : NULL;
        if (!buffer || buffer->format == FLOAT_NONE)
            continue;
        if (all.has_tolerance) {
            buffer->has_tolerance = true;
            buffer->tolerance = all.tolerance;
        }
        if (buffer->tolerance.mtol > 0 && !buffer->count && !buffer->is_const && !buffer->ignore)
            return node_error(reader, node,
                              "`mtol` goes by the largest value in '%s', so that needs a size",
                              symbol->name);
        has_effect |= !buffer->is_const;
    }
    if (has_effect)
        return 0;
    return node_error(reader, node,
                      "`tolerance` needs a floating-point buffer in `args` that is not const");
}

int read_checks(const struct reader *reader, const struct node *rule, struct symbols *symbols)
{
    const struct node *while_tuning = node_find(rule, "while_tuning");
    const struct node *tolerance = node_find(rule, "tolerance");
    if (read_outputs(reader, rule, symbols, true) < 0 ||
        read_outputs(reader, rule, symbols, false) < 0 ||
        read_buffers(reader, node_find(rule, "ignore"), symbols, true) < 0 ||
        read_buffers(reader, node_find(rule, "restore_value"), symbols, false) < 0 ||
        (while_tuning && read_while_tuning(reader, while_tuning, symbols) < 0))
        return -1;
    return tolerance ? read_tolerance(reader, tolerance, symbols) : 0;
}
