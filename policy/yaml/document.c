#include "policy/yaml/document.h"

#include "policy/base/chars.h"
#include "policy/base/name_table.h"
#include "policy/base/text.h"
#include "policy/yaml/list.h"
#include "policy/yaml/merge.h"

#include <string.h>
#include <yaml.h>

#define ADVICE_STAR "put a pattern that starts with * in quotes, as in \"*name*\""
#define ADVICE_TAG                                                                                 \
    "YAML takes a leading ! for a tag, and tags are not allowed; put the value in quotes, as in "  \
    "\"!flag\""

#define TAB_ADVICE "YAML does not allow tabs here; indent with spaces"

static const struct advice {
    const char *symptom; /* Part of libyaml's problem or context. */
    const char *advice;
} advices[] = {
    {"a tab character", TAB_ADVICE},
    {"an alias", ADVICE_STAR},
    {" tag", ADVICE_TAG},
    {"an anchor", "put a value that starts with & in quotes"},
    {"mapping values", "check the indentation, and put a value that holds ': ' in quotes"},
    {"unexpected ':'", "put a space after the colon"},
    {"escape", "put text with backslashes in single quotes"},
    {"quoted scalar", "close the quotes"},
    {"a flow", "close each [ and {, and put an entry that holds brackets, ? or ': ' in quotes"},
    {"simple key", "a key needs a colon and a space after it"},
    {"any token", "put the value in quotes"},
    {"a block", "check the indentation, and that quotes enclose the whole value"},
};

static const char *next_line(const char *line)
{
    line += strcspn(line, "\r\n");
    return line + (text_after(line, "\r\n") ? 2 : *line != '\0');
}

static const char *line_start(const struct document *document, size_t line)
{
    const char *start = document->bytes;
    for (; line > 0; line--)
        start = next_line(start);
    return start;
}

static const char *advice_from_line(const char *line)
{
    line += strspn(line, " -");
    if (*line == '\t')
        return TAB_ADVICE;
    if (text_after(line, "```"))
        return "remove the lines of ``` that Markdown puts around the text";
    for (; *line && !chars_is_one_of(*line, "\r\n#"); line++)
        if (chars_lookalike_length(line))
            return "the line holds a typographic or full-width character; type the plain one";
    return NULL;
}

/* Without a plain colon and space, a key is mere text, and YAML stumbles only at the next key. */
static const char *advice_from_line_before(const struct document *document, yaml_mark_t *mark)
{
    const char *line = document->bytes;
    const char *key = NULL;
    size_t key_line = 0;
    for (size_t i = 0; i < mark->line; i++, line = next_line(line)) {
        const char *start = line + strspn(line, " -");
        if (*start && !chars_is_one_of(*start, "\r\n#")) {
            key = start;
            key_line = i;
        }
    }
    const char *end = key ? key + chars_word_length(key) : NULL;
    if (end == key || text_after(end, "::") ||
        (*end == ':' ? chars_is_space(end[1]) : !chars_lookalike_length(end)))
        return NULL;
    *mark =
        (yaml_mark_t){.line = key_line, .column = (size_t)(end - line_start(document, key_line))};
    return "a key needs a plain colon and a plain space after it";
}

/* Moves the mark where the cause lies before it. */
static const char *advice_for(const struct document *document, const yaml_parser_t *parser,
                              yaml_mark_t *mark)
{
    const char *advice = NULL;
    if (strstr(parser->problem, "mapping values") || strstr(parser->problem, "expected key"))
        advice = advice_from_line_before(document, mark);
    if (!advice)
        advice = advice_from_line(line_start(document, mark->line));
    for (size_t i = 0; !advice && i < COUNT_OF(advices); i++)
        if (strstr(parser->problem, advices[i].symptom) ||
            (parser->context && strstr(parser->context, advices[i].symptom)))
            advice = advices[i].advice;
    return advice ? advice : "this is not valid YAML";
}

/* For these libyaml gives only an offset. */
static void report_encoding(const struct reader *reader, const struct document *document,
                            const yaml_parser_t *parser)
{
    struct node place = {.file = document->file, .line = 1, .column = 1};
    for (size_t i = 0; i < parser->problem_offset && i < document->size; i++) {
        bool ends_line = document->bytes[i] == '\n';
        place.line += ends_line;
        place.column = ends_line ? 1 : place.column + 1;
    }
    node_report(reader, &place, NULL, "%s; save the file as UTF-8 text", parser->problem);
}

static void advice_report_syntax(const struct reader *reader, const struct document *document,
                                 const yaml_parser_t *parser)
{
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return;
    if (parser->error == YAML_READER_ERROR) {
        report_encoding(reader, document, parser);
        return;
    }
    /* A missing colon or closing quote is noticed only lines later. */
    bool noticed_late = parser->error == YAML_SCANNER_ERROR && parser->context &&
                        !strstr(parser->problem, "a tab character");
    yaml_mark_t mark = noticed_late ? parser->context_mark : parser->problem_mark;
    const char *advice = advice_for(document, parser, &mark);
    struct node place = {.file = document->file,
                         .line = (unsigned)mark.line + 1,
                         .column = (unsigned)mark.column + 1};
    if (!noticed_late && parser->context && parser->context_mark.line != mark.line)
        node_report(reader, &place, NULL, "%s %s from line %zu; %s", parser->problem,
                    parser->context, parser->context_mark.line + 1, advice);
    else
        node_report(reader, &place, NULL, "%s; %s", parser->problem, advice);
}

#define MAX_TAG_DIRECTIVES 64

/* Works from libyaml's events: its own tree builder recurses without a limit, drops the tag "!",
 * and keeps no count of what aliases expand to. */
struct builder {
    const struct reader *reader;
    const struct document *document;
    yaml_parser_t parser;
    yaml_event_t event; /* The one being looked at. */
    struct name_table *anchors;
    size_t bytes_fed;
};

static int build_node(struct builder *builder, unsigned depth, const struct node **result);

static bool has_too_many_directives(const yaml_parser_t *parser)
{
    return parser->tag_directives.top - parser->tag_directives.start > MAX_TAG_DIRECTIVES;
}

/* libyaml compares each %TAG line with all before it, for minutes if there are enough, and gives no
 * event meanwhile. Only its requests for more input can stop it. */
static int feed(void *argument, unsigned char *buffer, size_t room, size_t *size)
{
    struct builder *builder = argument;
    size_t left = builder->document->size - builder->bytes_fed;
    *size = left < room ? left : room;
    memcpy(buffer, builder->document->bytes + builder->bytes_fed, *size);
    builder->bytes_fed += *size;
    return !has_too_many_directives(&builder->parser);
}

static int advance(struct builder *builder)
{
    yaml_event_delete(&builder->event);
    bool parsed = yaml_parser_parse(&builder->parser, &builder->event);
    if (has_too_many_directives(&builder->parser)) {
        const struct node start = {.file = builder->document->file, .line = 1, .column = 1};
        return node_error(builder->reader, &start,
                          "tags are not allowed; delete the lines that start with %%TAG");
    }
    if (parsed)
        return 0;
    advice_report_syntax(builder->reader, builder->document, &builder->parser);
    return -1;
}

static struct node node_here(const struct builder *builder)
{
    return (struct node){.file = builder->document->file,
                         .line = (unsigned)builder->event.start_mark.line + 1,
                         .column = (unsigned)builder->event.start_mark.column + 1,
                         .weight = NODE_WEIGHT,
                         .text = ""};
}

static int build_alias(struct builder *builder, unsigned depth, const struct node **result)
{
    const char *name = (const char *)builder->event.data.alias.anchor;
    struct node here = node_here(builder);
    *result = name_table_find(builder->anchors, name, strlen(name));
    if (!*result)
        return node_error(builder->reader, &here, "no anchor &%s comes before this alias; %s", name,
                          ADVICE_STAR);
    if (node_check_depth(builder->reader, &here, depth + (*result)->depth) < 0)
        return -1;
    return node_charge(builder->reader, &here, (*result)->weight);
}

static int build_text(struct builder *builder, struct node *node)
{
    static const char *const nothing[] = {"", "~", "null", "Null", "NULL", NULL};
    const yaml_event_t *event = &builder->event;
    const char *text = (const char *)event->data.scalar.value;
    size_t length = event->data.scalar.length;
    if (length > NODE_MAX_TEXT)
        return node_error(builder->reader, node, "this text is over the limit of %d bytes",
                          NODE_MAX_TEXT);
    if (strlen(text) != length)
        return node_error(builder->reader, node, "this text holds a control character, NUL");

    bool is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    bool is_literal = event->data.scalar.style == YAML_LITERAL_SCALAR_STYLE;
    size_t quotes = is_plain ? 0 : 2;
    node->kind = is_plain && chars_index(text, length, nothing) >= 0 ? NODE_EMPTY : NODE_TEXT;
    node->style = is_plain ? STYLE_PLAIN : is_literal ? STYLE_LITERAL : STYLE_OTHER;
    node->is_verbatim = event->start_mark.line == event->end_mark.line &&
                        event->end_mark.column - event->start_mark.column == length + quotes;
    node->column += node->is_verbatim && !is_plain;
    node->weight += length;
    node->text = text;
    const struct node *copy = node_slice(builder->reader, node, text, text + length);
    if (!copy)
        return -1;
    *node = *copy;
    return node_charge(builder->reader, node, length);
}

static int finish_map(const struct reader *reader, struct node *map)
{
    if (map->style == STYLE_FLOW && list_mend_map(reader, map) < 0)
        return -1;
    return node_check_unique(reader, map) < 0 ? -1 : merge_map(reader, map, false);
}

static int build_collection(struct builder *builder, unsigned depth, struct node *node)
{
    const yaml_event_t *event = &builder->event;
    bool is_map = event->type == YAML_MAPPING_START_EVENT;
    bool is_flow = is_map ? event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                          : event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    if (node_check_depth(builder->reader, node, depth + 1) < 0)
        return -1;
    node->kind = is_map ? NODE_MAP : NODE_LIST;
    node->style = is_flow ? STYLE_FLOW : STYLE_OTHER;
    struct list items = {0};
    for (;;) {
        const struct node *item;
        if (advance(builder) < 0)
            return -1;
        if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT)
            break;
        if (build_node(builder, depth + 1, &item) < 0 ||
            list_add(builder->reader, &items, item) < 0)
            return -1;
        node->weight += item->weight;
        node->depth = item->depth < node->depth ? node->depth : item->depth + 1;
    }
    node->items = items.items;
    node->count = items.count;
    return is_map ? finish_map(builder->reader, node) : 0;
}

static const char *anchor_of(const yaml_event_t *event, bool *has_tag)
{
    if (event->type == YAML_SCALAR_EVENT) {
        *has_tag = event->data.scalar.tag;
        return (const char *)event->data.scalar.anchor;
    }
    if (event->type == YAML_SEQUENCE_START_EVENT) {
        *has_tag = event->data.sequence_start.tag;
        return (const char *)event->data.sequence_start.anchor;
    }
    *has_tag = event->data.mapping_start.tag;
    return (const char *)event->data.mapping_start.anchor;
}

/* Starts at the node's first event and stops at its last. */
static int build_node(struct builder *builder, unsigned depth, const struct node **result)
{
    const struct reader *reader = builder->reader;
    if (builder->event.type == YAML_ALIAS_EVENT)
        return build_alias(builder, depth, result);

    bool has_tag;
    const char *anchor = anchor_of(&builder->event, &has_tag);
    struct node *node = arena_array(reader->scratch, 1, sizeof(*node));
    if (!node || (anchor && !(anchor = arena_string(reader->scratch, anchor))))
        return -1;
    *node = node_here(builder);
    *result = node;
    if (has_tag)
        return node_error(reader, node, ADVICE_TAG);
    if (node_charge(reader, node, NODE_WEIGHT) < 0)
        return -1;
    bool is_text = builder->event.type == YAML_SCALAR_EVENT;
    if ((is_text ? build_text(builder, node) : build_collection(builder, depth, node)) < 0)
        return -1;
    return anchor ? name_table_set(&builder->anchors, reader->scratch, anchor, node) : 0;
}

static int build_stream(struct builder *builder, const struct node **root)
{
    static const struct node empty = {.text = ""};
    for (*root = &empty; builder->event.type != YAML_STREAM_END_EVENT;) {
        const struct node *node;
        if (advance(builder) < 0)
            return -1;
        if (builder->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (advance(builder) < 0 || build_node(builder, 0, &node) < 0)
            return -1;
        if (node->kind == NODE_EMPTY)
            continue;
        if (*root != &empty)
            return node_error(builder->reader, node,
                              "a second YAML document starts here; a policy file holds one");
        *root = node;
    }
    return 0;
}

int document_parse(const struct reader *reader, const struct document *document,
                   const struct node **root)
{
    struct builder builder = {.reader = reader, .document = document};
    if (!yaml_parser_initialize(&builder.parser))
        return -1;
    yaml_parser_set_input(&builder.parser, feed, &builder);
    int result = build_stream(&builder, root);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    return result;
}
