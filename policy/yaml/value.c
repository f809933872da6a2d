#include "policy/yaml/value.h"

#include "policy/base/chars.h"

#include <inttypes.h>
#include <string.h>

int value_check_text(const struct reader *reader, const struct node *node)
{
    if (node->kind == NODE_LIST)
        return node_error(reader, node, "expected one value, not a list");
    if (node->kind == NODE_MAP)
        return node_error(reader, node,
                          "expected a value, not a map; put text that holds ': ' or starts with "
                          "'{' in quotes");
    if (node->kind == NODE_EMPTY || !*node->text)
        return node_error(reader, node, "a value is missing here");
    return 0;
}

int value_check_map(const struct reader *reader, const struct node *node, const char *example)
{
    if (node->kind == NODE_MAP)
        return 0;
    if (value_check_defined(reader, node, node->text) < 0)
        return -1;
    bool lacks_space = strchr(node->text, ':');
    return node_error(reader, node, "expected a map such as %s%s", example,
                      lacks_space ? ", with a space after each colon" : "");
}

static int refuse_key(const struct reader *reader, const struct node *map, size_t index,
                      const char *const *keys, const char *what)
{
    const struct node *key = map->items[index];
    struct suggestion nearest = {.word = key->text, .length = strlen(key->text)};
    suggestion_offer_all(&nearest, keys);
    bool is_piece = map->style == STYLE_FLOW && map->items[index + 1]->kind == NODE_EMPTY;
    if (strchr(key->text, ':'))
        return node_error(reader, key, "'%s' needs a space after its colon", key->text);
    if (is_piece && !suggestion_is_close(&nearest))
        return node_error(reader, key,
                          "'%s' is not %s; inside { }, put a value that holds a comma in quotes",
                          key->text, what);
    node_report_unknown(reader, key, &nearest, what);
    bool follows_empty = index && map->items[index - 1]->kind == NODE_EMPTY;
    if (follows_empty && map->style != STYLE_FLOW && reader->error->message)
        error_format(reader->error, "%s (if it belongs under `%s`, indent it further)",
                     reader->error->message, map->items[index - 2]->text);
    return -1;
}

int value_check_keys(const struct reader *reader, const struct node *map, const char *const *keys,
                     const char *what)
{
    for (size_t i = 0; i < map->count; i += 2)
        if (chars_index(map->items[i]->text, strlen(map->items[i]->text), keys) < 0)
            return refuse_key(reader, map, i, keys, what);
    return 0;
}

int value_check_mentions(const struct reader *reader, const struct node *node,
                         const char *const *names, size_t count)
{
    struct mention mention;
    for (const char *c = node->text; chars_find_mention(c, false, &mention); c = mention.end) {
        size_t i = 0;
        while (i < count && !chars_equals(mention.name, mention.length, names[i]))
            i++;
        if (i < count)
            continue;
        struct suggestion nearest = {.word = mention.name, .length = mention.length};
        for (i = 0; i < count; i++)
            suggestion_offer(&nearest, names[i]);
        return node_error_unknown(reader, node, &nearest, "a name that $ can stand for here");
    }
    return 0;
}

int value_check_defined(const struct reader *reader, const struct node *node, const char *at)
{
    struct mention mention;
    if (*at != '$' || !chars_find_mention(at, false, &mention))
        return 0;
    return node_error_at(reader, node, mention.start,
                         "'%.*s' is not in `define`, in a file of `import` or in the rule's `for`",
                         (int)mention.length, mention.name);
}

int value_check_typography(const struct reader *reader, const struct node *node)
{
    for (const char *c = node->text; *c; c++)
        if (chars_lookalike_length(c))
            return node_error_at(
                reader, node, c,
                "%.*s is a typographic or full-width character; type the plain one",
                (int)chars_lookalike_length(c), c);
    return 0;
}

int value_check_number(const struct reader *reader, const struct node *node,
                       enum number_status status, const char *expected)
{
    if (value_check_text(reader, node) < 0)
        return -1;
    if (status == NUMBER_MALFORMED)
        return node_error(reader, node, "expected %s, not '%s'", expected, node->text);
    if (status != NUMBER_OK)
        return node_error(reader, node, "'%s' %s", node->text, number_problem(status));
    return 0;
}

int value_string(const struct reader *reader, const struct node *node, const char **value)
{
    if (!node)
        return 0;
    if (value_check_text(reader, node) < 0)
        return -1;
    if (chars_has_control(node->text))
        return node_error(reader, node, "'%s' holds a control character", node->text);
    *value = arena_string(reader->kept, node->text);
    return *value ? 0 : -1;
}

int value_boolean(const struct reader *reader, const struct node *node, bool *value)
{
    if (!node || number_truth(node->text, value))
        return 0;
    *value = strcmp(node->text, "1") == 0;
    bool is_bit = *value || strcmp(node->text, "0") == 0;
    return value_check_number(reader, node, is_bit ? NUMBER_OK : NUMBER_MALFORMED, "true or false");
}

int value_positive(const struct reader *reader, const struct node *node, uint32_t *value)
{
    if (!node)
        return 0;
    struct integer integer;
    if (value_check_number(reader, node, number_whole(node->text, &integer),
                           "a whole number such as 2500") < 0)
        return -1;
    if (integer.negative || integer.magnitude == 0 || integer.magnitude > UINT32_MAX)
        return node_error(reader, node, "'%s' is not from 1 to %" PRIu32, node->text, UINT32_MAX);
    *value = (uint32_t)integer.magnitude;
    return 0;
}

int value_choice(const struct reader *reader, const struct node *node, const char *const *words,
                 const char *what, int *value)
{
    if (!node)
        return 0;
    if (value_check_text(reader, node) < 0)
        return -1;
    for (*value = 0; words[*value]; ++*value)
        if (chars_equals_any_case(node->text, words[*value]))
            return 0;
    struct suggestion nearest = {.word = node->text, .length = strlen(node->text)};
    suggestion_offer_all(&nearest, words);
    return node_error_unknown(reader, node, &nearest, what);
}
