#include "policy/load/read_key.h"

#include "policy/parse/expression_parser.h"
#include "policy/yaml/list.h"

static int add_entries(const struct reader *reader, const struct list *entries,
                       const struct vocabulary *vocabulary, struct key_part *parts)
{
    for (size_t i = 0; i < entries->count; i++) {
        bool is_bucket;
        if (expression_parse_key_entry(reader, entries->items[i], vocabulary, &parts[i].expression,
                                       &is_bucket) < 0)
            return -1;
        parts[i].kind = is_bucket ? KEY_BUCKET : KEY_EXPRESSION;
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
            parts[count] = (struct key_part){kind, symbol->name, NULL, symbol_load(symbol)};
        count++;
    }
    return count;
}

int read_key(const struct reader *reader, const struct node *rule,
             const struct vocabulary *vocabulary, const struct key_plan **result)
{
    const struct symbols *symbols = vocabulary->symbols;
    const struct node *key = node_find(rule, "key");
    struct list entries;
    struct key_plan *plan = arena_array(reader->kept, 1, sizeof(*plan));
    if (!plan || list_of_texts(reader, key, LIST_SPLIT, &entries) < 0)
        return -1;
    plan->has_grid = !key;
    plan->first_pointer = key ? entries.count : add_symbols(symbols, symbol_is_integer, NULL);
    plan->part_count = plan->first_pointer + add_symbols(symbols, symbol_is_pointer, NULL);
    if (plan->part_count + KEY_SHAPE_WORDS > KEY_MAX_WORDS)
        return node_error(reader, key ? key : rule,
                          "the key is over the limit of %d values and pointers; give a shorter "
                          "`key`, or stop `args` earlier",
                          KEY_MAX_WORDS - KEY_SHAPE_WORDS);

    struct key_part *parts = arena_array(reader->kept, plan->part_count, sizeof(*parts));
    if (!parts || add_entries(reader, &entries, vocabulary, parts) < 0)
        return -1;
    if (!key)
        add_symbols(symbols, symbol_is_integer, parts);
    add_symbols(symbols, symbol_is_pointer, parts + plan->first_pointer);
    plan->parts = parts;
    *result = plan;
    return 0;
}
