#include "policy/yaml/substitute.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"
#include "policy/yaml/list.h"
#include "policy/yaml/merge.h"

#include <stdlib.h>

#define LONGEST_NAME 128

/* Where in the substitution a node is met. */
struct frame {
    const struct reader *reader;
    const struct name_table *names;
    bool is_repeat;
    unsigned depth;
    const struct definition *definition; /* Whose value holds the node. Null in the rule itself. */
    const struct node *const *arguments; /* Of that definition, substituted already. */
    const struct frame *user;
};

/* A list that is put into a list gives its entries, except directly under `for`. */
enum lists {
    LISTS_SPLICE,
    LISTS_NEST
};

static int substitute(struct frame frame, const struct node *node, enum lists lists,
                      const struct node **copy);

static const struct node *find_argument(const struct frame *frame, const struct mention *mention)
{
    if (!frame->definition || !frame->definition->parameter_count)
        return NULL;
    int index = chars_index(mention->name, mention->length, frame->definition->parameters);
    return index < 0 ? NULL : frame->arguments[index];
}

static bool is_in_use(const struct frame *frame, const struct definition *definition)
{
    for (; frame; frame = frame->user)
        if (frame->definition == definition)
            return true;
    return false;
}

/* The comma or parenthesis after an argument, or the end of the text. */
static const char *argument_end(const char *text)
{
    for (long open = 0; *text && (open > 0 || !chars_is_one_of(*text, ",)")); text++)
        open += chars_is_one_of(*text, "([{") - chars_is_one_of(*text, ")]}");
    return text;
}

/* Moves the mention's end past them. */
static int read_arguments(const struct frame *frame, const struct node *node,
                          const struct definition *definition, struct mention *mention,
                          const struct node **arguments)
{
    const struct reader *reader = frame->reader;
    const char *at = mention->end;
    size_t count = 0;
    for (char before = '('; *at == before; before = ',', count++) {
        const char *start = at + 1;
        at = argument_end(start);
        if (!*at)
            return node_error_at(reader, node, mention->end, "this parenthesis is not closed");
        if (count >= definition->parameter_count)
            continue;
        struct node *argument = node_slice(reader, node, start, at);
        if (!argument)
            return -1;
        argument->weight = NODE_WEIGHT + (size_t)(at - start);
        if (node_charge(reader, node, argument->weight) < 0 ||
            substitute(*frame, argument, LISTS_SPLICE, &arguments[count]) < 0)
            return -1;
    }
    mention->end = at + 1;
    if (count == definition->parameter_count)
        return 0;
    return node_error_at(reader, node, mention->start, "'%s' takes %zu argument%s, not %zu",
                         definition->key->text, definition->parameter_count,
                         definition->parameter_count == 1 ? "" : "s", count);
}

/* Gives null for a name that is left as it is. */
static int resolve(const struct frame *frame, const struct node *node, struct mention *mention,
                   enum lists lists, const struct node **value)
{
    const struct reader *reader = frame->reader;
    if ((*value = find_argument(frame, mention)))
        return (*value)->count ? node_charge(reader, node, (*value)->weight) : 0;
    const struct definition *definition =
        name_table_find(frame->names, mention->name, mention->length);
    if (!definition)
        return 0;
    /* In `for`, {N: $N} stands for a param of that name. */
    if (is_in_use(frame, definition))
        return frame->is_repeat ? 0
                                : node_error_at(reader, node, mention->start,
                                                "definitions go in a circle: '%s' uses itself",
                                                definition->key->text);
    const struct node *arguments[DEFINITION_MAX_PARAMETERS];
    if (definition->parameter_count &&
        read_arguments(frame, node, definition, mention, arguments) < 0)
        return -1;
    *value = definition->value;
    if (!(*value)->count && !strchr((*value)->text, '$'))
        return 0;
    struct frame inner = *frame;
    inner.definition = definition;
    inner.arguments = arguments;
    inner.user = frame;
    if (node_charge(reader, node, (*value)->weight) < 0)
        return -1;
    return substitute(inner, *value, lists, value);
}

/* A $NAME that is left for `for` or for a param must not grow by the word that comes next. */
static void append_apart(struct text_builder *text, const char *piece, size_t length)
{
    size_t name = text->length;
    size_t earliest = name > LONGEST_NAME ? name - LONGEST_NAME : 0;
    while (length && chars_is_word(*piece) && name > earliest &&
           chars_is_word(text->data[name - 1]))
        name--;
    if (name && name < text->length && text->data[name - 1] == '$') {
        size_t name_length = text->length - name;
        text_append(text, "}}", 2);
        if (text->failed)
            return;
        memmove(text->data + name + 1, text->data + name, name_length);
        text->data[name] = '{';
    }
    text_append(text, piece, length);
}

/* Leaves the text empty, and gives the value in `whole`, where the node is just one mention. `rest`
 * is what follows the last mention that was replaced. */
static int replace_mentions(const struct frame *frame, const struct node *node, enum lists lists,
                            struct text_builder *text, const char **rest, const struct node **whole)
{
    void (*append)(struct text_builder *, const char *, size_t) =
        frame->is_repeat ? text_append : append_apart;
    struct mention mention;
    for (const char *c = *rest; chars_find_mention(c, false, &mention); c = mention.end) {
        const struct node *value;
        if (resolve(frame, node, &mention, lists, &value) < 0)
            return -1;
        if (!value)
            continue;
        if (mention.start == node->text && !*mention.end &&
            (value->kind != NODE_TEXT || !frame->is_repeat)) {
            *whole = value;
            return 0;
        }
        if (value->kind != NODE_TEXT)
            return node_error_at(frame->reader, node, mention.start,
                                 "'%.*s' is a %s, so it cannot be a part of a text",
                                 (int)mention.length, mention.name,
                                 value->kind == NODE_MAP ? "map" : "list");
        append(text, *rest, (size_t)(mention.start - *rest));
        append(text, value->text, strlen(value->text));
        *rest = mention.end;
        if (text->length > NODE_MAX_TEXT)
            return 0;
    }
    if (*rest != node->text)
        append(text, *rest, strlen(*rest));
    return 0;
}

/* Errors point into the value. Whether YAML may have cut the text at a comma depends on the use. */
static int take_whole(const struct reader *reader, const struct node *use, const struct node *value,
                      const struct node **copy)
{
    *copy = value;
    if (value->kind != NODE_TEXT)
        return 0;
    struct node *text = arena_array(reader->scratch, 1, sizeof(*text));
    if (!text)
        return -1;
    *text = *value;
    text->style = value->style == STYLE_LITERAL ? STYLE_LITERAL : use->style;
    *copy = text;
    return node_charge(reader, use, value->weight);
}

static int substitute_text(const struct frame *frame, const struct node *node, enum lists lists,
                           const struct node **copy)
{
    const struct reader *reader = frame->reader;
    struct text_builder text = {0};
    const char *rest = node->text;
    const struct node *whole = NULL;
    int result = replace_mentions(frame, node, lists, &text, &rest, &whole);
    if (rest == node->text)
        return whole ? take_whole(reader, node, whole, copy) : result;
    size_t length = text.length;
    char *replaced = text_finish(&text);
    struct node *changed = result < 0 ? NULL : node_with_text(reader, node, replaced);
    free(replaced);
    if (!changed)
        return -1;
    if (length > NODE_MAX_TEXT)
        return node_error(reader, node, "after `%s`, this text is over the limit of %d bytes",
                          frame->is_repeat ? "for" : "define", NODE_MAX_TEXT);
    changed->weight = NODE_WEIGHT + length;
    *copy = changed;
    return node_charge(reader, node, length);
}

static long count_open(const char *text, long open)
{
    for (; *text; text++)
        open += (*text == '(') - (*text == ')' && open > 0);
    return open;
}

/* How many entries YAML has cut this one into, as it does with [$F(a, b)]. */
static size_t count_pieces(const struct frame *frame, const struct node *list, size_t first)
{
    const struct node *entry = list->items[first];
    if (list->kind != NODE_LIST || list->style != STYLE_FLOW || entry->style != STYLE_PLAIN)
        return 1;
    long open = 0;
    struct mention mention;
    for (const char *c = entry->text; chars_find_mention(c, false, &mention); c = mention.end) {
        const struct definition *used = name_table_find(frame->names, mention.name, mention.length);
        if (used && used->parameter_count) {
            open = count_open(mention.end, 0);
            break;
        }
    }
    size_t next = first + 1;
    for (; open && next < list->count && list->items[next]->style == STYLE_PLAIN; next++)
        open = count_open(list->items[next]->text, open);
    return next - first;
}

static int add_item(const struct reader *reader, struct node *parent, const struct node *item)
{
    struct list items = {parent->items, parent->count};
    if (list_add(reader, &items, item) < 0)
        return -1;
    parent->items = items.items;
    parent->count = items.count;
    parent->weight += item->weight;
    parent->depth = item->depth < parent->depth ? parent->depth : item->depth + 1;
    return node_check_depth(reader, parent, parent->depth);
}

static int substitute_item(const struct frame *frame, const struct node *item, enum lists lists,
                           struct node *parent)
{
    bool is_for = parent->kind == NODE_MAP && parent->count % 2 &&
                  strcmp(parent->items[parent->count - 1]->text, "for") == 0;
    const struct node *copy = item;
    bool is_kept = is_for && frame->is_repeat && frame->depth == 1;
    if (!is_kept && substitute(*frame, item, is_for ? LISTS_NEST : LISTS_SPLICE, &copy) < 0)
        return -1;
    if (parent->kind != NODE_LIST || lists == LISTS_NEST || item->kind != NODE_TEXT ||
        copy->kind != NODE_LIST)
        return add_item(frame->reader, parent, copy);
    for (size_t i = 0; i < copy->count; i++)
        if (add_item(frame->reader, parent, copy->items[i]) < 0)
            return -1;
    return 0;
}

static int substitute_items(const struct frame *frame, const struct node *node, enum lists lists,
                            const struct node **copy)
{
    const struct reader *reader = frame->reader;
    struct node *parent = arena_array(reader->scratch, 1, sizeof(*parent));
    if (!parent)
        return -1;
    *parent = *node;
    parent->count = parent->depth = 0;
    parent->weight = NODE_WEIGHT;
    *copy = parent;
    for (size_t i = 0, pieces; i < node->count; i += pieces) {
        pieces = count_pieces(frame, node, i);
        const struct node *item = list_join(reader, node->items + i, pieces);
        if (!item || substitute_item(frame, item, lists, parent) < 0)
            return -1;
    }
    if (node->kind != NODE_MAP)
        return 0;
    return node_check_unique(reader, parent) < 0 ? -1 : merge_map(reader, parent, frame->is_repeat);
}

static int substitute(struct frame frame, const struct node *node, enum lists lists,
                      const struct node **copy)
{
    *copy = node;
    if (!node->count && !strchr(node->text, '$'))
        return 0;
    if (++frame.depth > SUBSTITUTE_MAX_DEPTH)
        return node_error(frame.reader, node,
                          "definitions, lists and maps nest beyond the limit of %d levels",
                          SUBSTITUTE_MAX_DEPTH);
    return node->count ? substitute_items(&frame, node, lists, copy)
                       : substitute_text(&frame, node, lists, copy);
}

int substitute_definitions(const struct reader *reader, const struct name_table *definitions,
                           const struct node *node, const struct node **copy)
{
    *copy = node;
    const struct frame frame = {reader, definitions, .is_repeat = false};
    return definitions ? substitute(frame, node, LISTS_SPLICE, copy) : 0;
}

int substitute_repeat(const struct reader *reader, const struct name_table *values,
                      const struct node *rule, const struct node **copy)
{
    return substitute((struct frame){reader, values, .is_repeat = true}, rule, LISTS_SPLICE, copy);
}
