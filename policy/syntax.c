#include "policy/syntax.h"

#include "policy/chars.h"

#include <string.h>

#define TAB_ADVICE "YAML does not allow tabs here; indent with spaces"

static const struct advice {
    const char *symptom; /* Part of libyaml's problem or context. */
    const char *advice;
} advices[] = {
    {"a tab character", TAB_ADVICE},
    {"an alias", SYNTAX_STAR_ADVICE},
    {" tag", SYNTAX_TAG_ADVICE},
    {"an anchor", "put a value that starts with & in quotes"},
    {"mapping values", "check the indentation, and put a value that holds ': ' in quotes"},
    {"escape", "put text with backslashes in single quotes"},
    {"quoted scalar", "close the quotes"},
    {"a flow", "close each [ and {, and put an entry that holds brackets, ? or ': ' in quotes"},
    {"simple key", "a key needs a colon and a space after it"},
    {"any token", "put the value in quotes"},
    {"a block", "check the indentation, and that quotes enclose the whole value"},
};

static const char *line_start(const struct document *document, size_t line)
{
    const char *end = document->bytes + document->size;
    const char *c = document->bytes;
    for (; c < end && line > 0; c++)
        line -= *c == '\n' || (*c == '\r' && c[1] != '\n');
    return c;
}

static const char *advice_from_line(const char *line)
{
    line += strspn(line, " -");
    if (*line == '\t')
        return TAB_ADVICE;
    for (; *line && *line != '\n' && *line != '#'; line++)
        if (chars_lookalike_length(line))
            return "the line holds a typographic quote, dash or space; type the plain one";
    return NULL;
}

static const char *advice_for(const struct document *document, const yaml_parser_t *parser)
{
    const char *advice = advice_from_line(line_start(document, parser->problem_mark.line));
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

void syntax_report(const struct reader *reader, const struct document *document,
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
    struct node place = {.file = document->file,
                         .line = (unsigned)mark.line + 1,
                         .column = (unsigned)mark.column + 1};
    const char *advice = advice_for(document, parser);
    if (!noticed_late && parser->context && parser->context_mark.line != mark.line)
        node_report(reader, &place, NULL, "%s %s from line %zu; %s", parser->problem,
                    parser->context, parser->context_mark.line + 1, advice);
    else
        node_report(reader, &place, NULL, "%s; %s", parser->problem, advice);
}
