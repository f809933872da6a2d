#include "policy/yaml/node.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_MESSAGE_LENGTH 2000
#define MAX_QUOTED_LENGTH 100

/* A message quotes the file, and must stay one line in which nothing is invisible. */
static void append_visibly(struct text_builder *line, const char *text)
{
    while (*text) {
        bool within_character = ((unsigned char)*text & 0xc0) == 0x80;
        if (line->length > MAX_MESSAGE_LENGTH && !within_character) {
            text_append_format(line, "...");
            return;
        }
        size_t length = chars_control_length(text);
        length = length ? length : chars_lookalike_length(text);
        if (length)
            text_append_format(line, "<U+%04X>", chars_code_point(text, length));
        else
            text_append(line, text, 1);
        text += length ? length : 1;
    }
}

void node_report(const struct reader *reader, const struct node *node, const char *at,
                 const char *format, ...)
{
    char *cause;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&cause, format, arguments);
    va_end(arguments);
    error_clear(reader->error);
    if (length < 0)
        return;
    struct text_builder line = {0};
    unsigned offset = at && node->is_verbatim ? (unsigned)(at - node->text) : 0;
    if (node->file)
        text_append_format(&line, "%s:%u:%u: ", node->file, node->line, node->column + offset);
    append_visibly(&line, cause);
    free(cause);
    reader->error->message = text_finish(&line);
}

void node_report_unknown(const struct reader *reader, const struct node *node,
                         const struct suggestion *nearest, const char *what)
{
    const char *word = nearest->word;
    int length = nearest->length < MAX_QUOTED_LENGTH ? (int)nearest->length : MAX_QUOTED_LENGTH;
    if (!nearest->best)
        node_report(reader, node, word, "'%.*s' is not %s", length, word, what);
    else if (suggestion_is_close(nearest))
        node_report(reader, node, word, "'%.*s' is not %s; did you mean '%s'?", length, word, what,
                    nearest->best);
    else
        node_report(reader, node, word, "'%.*s' is not %s; the nearest is '%s'", length, word, what,
                    nearest->best);
}

int node_charge(const struct reader *reader, const struct node *node, size_t weight)
{
    *reader->expanded += weight;
    if (*reader->expanded <= (size_t)READER_MAX_EXPANDED_MIB << 20)
        return 0;
    return node_error(reader, node,
                      "with aliases, definitions, `for` and params written out, the policy is over "
                      "the limit of %d MiB",
                      READER_MAX_EXPANDED_MIB);
}

int node_check_depth(const struct reader *reader, const struct node *node, unsigned depth)
{
    if (depth <= NODE_MAX_DEPTH)
        return 0;
    return node_error(reader, node, "lists and maps nest beyond the limit of %d levels",
                      NODE_MAX_DEPTH);
}

struct node *node_slice(const struct reader *reader, const struct node *node, const char *start,
                        const char *end)
{
    while (start < end && chars_is_space(*start))
        start++;
    while (end > start && chars_is_space(end[-1]))
        end--;
    struct node *slice = arena_array(reader->scratch, 1, sizeof(*slice));
    if (!slice)
        return NULL;
    *slice = *node;
    if (node->is_verbatim)
        slice->column += (unsigned)(start - node->text);
    slice->text = arena_copy(reader->scratch, start, (size_t)(end - start));
    return slice->text ? slice : NULL;
}

struct node *node_with_text(const struct reader *reader, const struct node *node, const char *text)
{
    if (!text)
        return NULL;
    struct node changed = *node;
    changed.is_verbatim = false;
    return node_slice(reader, &changed, text, text + strlen(text));
}

const struct node *node_find(const struct node *map, const char *key)
{
    for (size_t i = 0; i < map->count; i += 2)
        if (strcmp(map->items[i]->text, key) == 0)
            return map->items[i + 1];
    return NULL;
}

int node_check_unique(const struct reader *reader, const struct node *map)
{
    if (map->count / 2 > NODE_MAX_KEYS)
        return node_error(reader, map, "this map is over the limit of %d keys", NODE_MAX_KEYS);
    for (size_t i = 0; i < map->count; i += 2) {
        const struct node *key = map->items[i];
        if (key->kind != NODE_TEXT)
            return node_error(reader, key, "a key must be a word");
        for (size_t j = 0; j < i; j += 2)
            if (strcmp(map->items[j]->text, key->text) == 0)
                return node_error(reader, key, "duplicate key '%s', first given on line %u",
                                  key->text, map->items[j]->line);
    }
    return 0;
}
