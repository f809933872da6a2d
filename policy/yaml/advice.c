#include "policy/yaml/advice.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"

#include <string.h>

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

void advice_report_syntax(const struct reader *reader, const struct document *document,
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
