#include "policy/load/read_rule.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"
#include "policy/fingerprint.h"
#include "policy/key.h"
#include "policy/load/read_args.h"
#include "policy/load/read_buffer_lists.h"
#include "policy/load/read_checks.h"
#include "policy/load/read_variant.h"
#include "policy/load/schema.h"
#include "policy/parse/expression_parser.h"
#include "policy/yaml/list.h"
#include "policy/yaml/value.h"

#include <stdlib.h>

static int add_entries(const struct reader *reader, const struct list *entries,
                       const struct vocabulary *vocabulary, struct key_part *parts)
{
    for (size_t i = 0; i < entries->count; i++) {
        if (expression_parse_key_entry(reader, entries->items[i], vocabulary, &parts[i]) < 0)
            return -1;
        parts[i].name = expression_text(parts[i].expression);
    }
    return 0;
}

/* Returns how many symbols pass the test. With null for `parts`, that is all. */
static size_t add_symbols(const struct symbols *symbols, bool (*test)(const struct symbol *),
                          struct key_part *parts)
{
    size_t count = 0;
    for (const struct symbol *symbol = symbols->first; symbol; symbol = symbol->next) {
        if (!test(symbol))
            continue;
        enum key_part_kind kind = symbol_is_pointer(symbol) ? KEY_POINTER
                                  : symbol->is_used         ? KEY_INTEGER
                                                            : KEY_DIVISOR;
        if (parts)
            parts[count] = (struct key_part){kind, symbol->name, .load = symbol_load(symbol)};
        count++;
    }
    return count;
}

static bool is_used_integer(const struct symbol *symbol)
{
    return symbol_is_integer(symbol) && symbol->is_used;
}

/* Then guards, and not the key, say which launches a winner is right for. */
static bool only_recompiles(const struct rule *rule)
{
    for (size_t i = 0; i < rule->variant_count; i++)
        if (!rule->variants[i].recompile)
            return false;
    return rule->recompiles;
}

/* Gives the count where no part has that value. */
static size_t find_value(const struct key_part *parts, size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++)
        if ((parts[i].kind == KEY_EXPRESSION || parts[i].kind == KEY_INTEGER) &&
            strcmp(parts[i].name, text) == 0)
            return i;
    return count;
}

/* A winner has its constants compiled in, so it is right only for launches that agree in them.
 * Returns the new count, and stops once that is more than a key can hold. */
static size_t add_constants(const struct rule *rule, struct key_part *parts, size_t count)
{
    for (size_t i = 0; i < rule->variant_count; i++) {
        const struct variant *variant = &rule->variants[i];
        for (size_t j = 0; j < variant->constant_count && count < KEY_MAX_WORDS; j++) {
            const struct expression *value = variant->constants[j].value;
            size_t index = find_value(parts, count, expression_text(value));
            if (index == count)
                parts[count++] =
                    (struct key_part){KEY_EXPRESSION, expression_text(value), .expression = value};
            parts[index].is_constant = true;
        }
    }
    return count;
}

static int check_key_length(const struct reader *reader, const struct node *node, size_t count)
{
    if (count + KEY_SHAPE_WORDS <= KEY_MAX_WORDS)
        return 0;
    return node_error(reader, node,
                      "the key is over the limit of %d values and pointers; give a shorter "
                      "`key`, or stop `args` earlier",
                      KEY_MAX_WORDS - KEY_SHAPE_WORDS);
}

/* Comes after the rule's other expressions, since the default key depends on what they use; but
 * before the reference's, which have no bearing on a winner. */
static int read_key(const struct reader *reader, const struct node *rule,
                    const struct vocabulary *vocabulary, const struct key_plan **result)
{
    const struct symbols *symbols = vocabulary->symbols;
    const struct node *key = node_find(rule, "key");
    struct list entries;
    struct key_plan *plan = arena_array(reader->kept, 1, sizeof(*plan));
    if (!plan || list_of_texts(reader, key, LIST_SPLIT, &entries) < 0)
        return -1;
    bool is_guarded = only_recompiles(vocabulary->rule);
    bool (*is_in_key)(const struct symbol *) = is_guarded ? is_used_integer : symbol_is_integer;
    plan->has_grid = !key && !is_guarded;
    plan->has_blocks = !key && is_guarded;

    struct key_part values[KEY_MAX_WORDS];
    size_t count = key ? entries.count : add_symbols(symbols, is_in_key, NULL);
    if (check_key_length(reader, key ? key : rule, count) < 0 ||
        add_entries(reader, &entries, vocabulary, values) < 0)
        return -1;
    if (!key)
        add_symbols(symbols, is_in_key, values);
    plan->first_pointer = add_constants(vocabulary->rule, values, count);
    plan->part_count = plan->first_pointer + add_symbols(symbols, symbol_is_pointer, NULL);
    if (check_key_length(reader, key ? key : rule, plan->part_count) < 0)
        return -1;

    struct key_part *parts = arena_array(reader->kept, plan->part_count, sizeof(*parts));
    if (!parts)
        return -1;
    memcpy(parts, values, plan->first_pointer * sizeof(*parts));
    add_symbols(symbols, symbol_is_pointer, parts + plan->first_pointer);
    plan->parts = parts;
    *result = plan;
    return 0;
}

#define DEFAULT_BUDGET_MS 10000
#define DEFAULT_MAX_KEYS 64
#define CODE_DIGITS 16

/* A label or a pattern. A $NAME that is still in it is not one of `for`. */
static int read_label(const struct reader *reader, const struct node *node,
                      const struct node *repeats, const char **label)
{
    if (value_string(reader, node, label) < 0)
        return -1;
    const struct node *names = repeats && repeats->kind == NODE_LIST ? repeats->items[0] : repeats;
    struct mention mention;
    if (!chars_find_mention(node->text, false, &mention))
        return 0;
    struct suggestion nearest = {.word = mention.name, .length = mention.length};
    for (size_t i = 0; names && i < names->count; i += 2)
        if (!chars_equals(mention.name, mention.length, names->items[i]->text))
            suggestion_offer(&nearest, names->items[i]->text);
    return node_error_unknown(reader, node, &nearest, "a name in the rule's `for`");
}

static int read_pattern_list(const struct reader *reader, const struct node *map, const char *key,
                             const char *const **list, size_t *count)
{
    const struct node *node = node_find(map, key);
    /* A wildcard may stand for the bracket that a comma lies in. */
    bool is_exact = node && !strpbrk(node->text, "*?");
    struct list items;
    if (list_of_texts(reader, node, LIST_ANGLES | (is_exact ? LIST_SPLIT : 0), &items) < 0)
        return -1;
    const char **patterns = arena_array(reader->kept, items.count, sizeof(*patterns));
    if (!patterns)
        return -1;
    *list = patterns;
    *count = items.count;
    for (size_t i = 0; i < items.count; i++)
        if (read_label(reader, items.items[i], node_find(map, "for"), &patterns[i]) < 0 ||
            value_check_typography(reader, items.items[i]) < 0)
            return -1;
    return 0;
}

static int read_patterns(const struct reader *reader, const struct node *map, struct rule *rule)
{
    if (read_pattern_list(reader, map, "match", &rule->patterns, &rule->pattern_count) < 0 ||
        read_pattern_list(reader, map, "resembles", &rule->lookalikes, &rule->lookalike_count) < 0)
        return -1;
    const struct node *match = node_find(map, "match");
    if (!rule->pattern_count)
        return node_error(reader, match ? match : map, "a rule needs a pattern in `match`");
    const struct node *repeats = node_find(map, "for");
    const struct node *name = node_find(map, "name");
    rule->name = rule->patterns[0];
    return name ? read_label(reader, name, repeats, &rule->name) : 0;
}

static int read_code(const struct reader *reader, const struct node *node, struct rule *rule)
{
    if (!node)
        return 0;
    const char *digits = node->text + (text_after(node->text, "0x") ? 2 : 0);
    bool is_code = strspn(digits, "0123456789abcdefABCDEF") == CODE_DIGITS && !digits[CODE_DIGITS];
    rule->has_code = true;
    rule->code = is_code ? strtoull(digits, NULL, 16) : 0;
    return value_check_number(reader, node, is_code ? NUMBER_OK : NUMBER_MALFORMED,
                              "the 16 hexadecimal digits of a launch's `code` in KTUNE_TRACE");
}

static int read_global(const struct reader *reader, const struct node *node, const char **globals,
                       size_t index)
{
    if (symbol_name_length(node->text) != strlen(node->text) || strpbrk(node->text, ".["))
        return node_error(reader, node, "'%s' is not the name of a variable", node->text);
    for (size_t i = 0; i < index; i++)
        if (strcmp(globals[i], node->text) == 0)
            return node_error(reader, node, "'%s' is listed twice", node->text);
    return value_string(reader, node, &globals[index]);
}

static int read_globals(const struct reader *reader, const struct node *node, struct rule *rule)
{
    struct list names;
    if (list_of_texts(reader, node, LIST_SPLIT, &names) < 0)
        return -1;
    if (names.count > POLICY_MAX_GLOBALS)
        return node_error(reader, node, "`globals` is over the limit of %d names",
                          POLICY_MAX_GLOBALS);
    const char **globals = arena_array(reader->kept, names.count, sizeof(*globals));
    if (!globals)
        return -1;
    rule->globals = globals;
    rule->global_count = names.count;
    for (size_t i = 0; i < names.count; i++)
        if (read_global(reader, names.items[i], globals, i) < 0)
            return -1;
    return 0;
}

static int read_settings(const struct reader *reader, const struct node *map, struct rule *rule)
{
    static const char *const searches[] = {[SEARCH_AUTO] = "auto",
                                           [SEARCH_EXHAUSTIVE] = "exhaustive",
                                           [SEARCH_COORDINATE] = "coordinate",
                                           NULL};
    static const char *const loads[] = {"lazy", "early", NULL};
    int search = SEARCH_AUTO;
    int load = 0;
    rule->budget_ms = DEFAULT_BUDGET_MS;
    rule->max_keys = DEFAULT_MAX_KEYS;
    rule->graphs = true;
    rule->names_graphs = node_find(map, "graphs");
    if (value_choice(reader, node_find(map, "search"), searches, "auto, exhaustive or coordinate",
                     &search) < 0 ||
        value_choice(reader, node_find(map, "load"), loads, "early or lazy", &load) < 0 ||
        value_positive(reader, node_find(map, "budget_ms"), &rule->budget_ms) < 0 ||
        value_positive(reader, node_find(map, "max_keys"), &rule->max_keys) < 0)
        return -1;
    rule->search = (enum search_method)search;
    rule->load_early = load == 1;
    rule->deterministic = true;
    if (value_boolean(reader, node_find(map, "deterministic"), &rule->deterministic) < 0 ||
        value_boolean(reader, node_find(map, "background"), &rule->background) < 0)
        return -1;
    rule->background |= rule->is_automatic;
    return value_boolean(reader, node_find(map, "graphs"), &rule->graphs);
}

int read_rule(const struct reader *reader, const struct node *map, struct rule *rule)
{
    struct symbols symbols = {0};
    const struct vocabulary vocabulary = {.symbols = &symbols, .rule = rule};
    rule->line = map->line;
    rule->column = map->column;
    if (schema_check(reader, map, SCHEMA_RULE) < 0 || read_patterns(reader, map, rule) < 0 ||
        read_code(reader, node_find(map, "code"), rule) < 0 ||
        read_globals(reader, node_find(map, "globals"), rule) < 0 ||
        read_args(reader, map, &vocabulary, &rule->signature) < 0 ||
        read_buffer_lists(reader, map, &vocabulary, &rule->signature) < 0 ||
        expression_parse(reader, node_find(map, "when"), &vocabulary, &rule->when) < 0 ||
        read_checks(reader, map, &symbols) < 0 ||
        read_variants(reader, map, &vocabulary, rule) < 0 || read_settings(reader, map, rule) < 0 ||
        read_key(reader, map, &vocabulary, &rule->key) < 0 ||
        read_reference(reader, map, &vocabulary, rule) < 0)
        return -1;
    rule->fingerprint = fingerprint_rule(rule);
    return 0;
}
