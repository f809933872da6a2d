#include "preload/cli/policy_text.h"

#include "policy/base/chars.h"
#include "policy/name_parts.h"

#include <stdlib.h>

/* A rule with a longer pattern gets a `name`. */
#define MOST_PATTERN_BYTES 45

bool policy_text_are_namesakes(const char *one, const char *other)
{
    struct name_parts own = name_split(one);
    struct name_parts others = name_split(other);
    size_t length = own.parameters - own.plain;
    return others.parameters - others.plain == length &&
           memcmp(other + others.plain, one + own.plain, length) == 0;
}

static void write_name(struct text_builder *rule, const char *name, size_t length)
{
    bool is_null = chars_index(name, length, (const char *[]){"null", "Null", "NULL", NULL}) >= 0;
    bool is_plain = chars_word_length(name) == length && !is_null;
    text_append_format(rule, "%s", is_plain ? "" : "'");
    for (const char *at = name; at < name + length; at++) {
        if (*at == '\'')
            text_append_format(rule, "''");
        else
            text_append_format(rule, "%c", *at < ' ' || *at > '~' || *at == '$' ? '?' : *at);
    }
    text_append_format(rule, "%s\n", is_plain ? "" : "'");
}

void policy_text_begin_rule(struct text_builder *rule, const struct rule_subject *subject)
{
    struct name_parts parts = name_split(subject->name);
    const char *pattern = subject->symbol ? subject->symbol : subject->name + parts.qualified;
    size_t length = subject->symbol ? strlen(pattern) : parts.parameters - parts.qualified;
    text_append_format(rule, "- match: ");
    write_name(rule, pattern, length);
    if (subject->code)
        text_append_format(rule, "  code: '%s'\n", subject->code);
    if ((subject->symbol || length > MOST_PATTERN_BYTES) &&
        !chars_equals(pattern, length, subject->label)) {
        text_append_format(rule, "  name: ");
        write_name(rule, subject->label, strlen(subject->label));
    }
}

int policy_text_print_rule(FILE *stream, struct text_builder *rule, struct error *error)
{
    char *text = text_finish(rule);
    if (!text)
        return error_no_memory(error);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        fprintf(stream, "  %s\n", line);
    free(text);
    return 0;
}

/* YAML refuses a file with a byte that is not text, even in a comment. */
void policy_text_print_comment(FILE *stream, const char *lead, const char *text, const char *end)
{
    fprintf(stream, "  # %s", lead);
    for (; *text; text++)
        fputc(*text < ' ' || *text > '~' ? '?' : *text, stream);
    fprintf(stream, "%s\n", end);
}
