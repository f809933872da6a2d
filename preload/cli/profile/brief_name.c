#include "preload/cli/profile/brief_name.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"
#include "policy/name_parts.h"

#include <stdlib.h>

#define READABLE_LENGTH 60
#define MAX_DEPTH 32
#define LAMBDA "{lambda("

struct span {
    const char *start;
    const char *end;
};

struct writer {
    struct text_builder text;
    bool is_terse; /* It leaves out numbers, and an argument that repeats the one before it. */
    unsigned depth;
};

static void write_name(struct writer *writer, struct span name);

/* Where the token first stands outside brackets, or the end. */
static const char *find_outside(struct span span, const char *token)
{
    const char *at = span.start;
    for (long open = 0; at < span.end && (open > 0 || !text_after(at, token)); at++)
        open += chars_is_one_of(*at, "<([{") - chars_is_one_of(*at, ">)]}");
    return at;
}

static const char *skip(const char *at, size_t count, struct span within)
{
    return (size_t)(within.end - at) < count ? within.end : at + count;
}

static void write_span(struct writer *writer, const char *start, const char *end)
{
    text_append(&writer->text, start, (size_t)(end - start));
}

static bool is_number(struct span span)
{
    size_t length = (size_t)(span.end - span.start);
    return chars_is_digit(*span.start) || *span.start == '-' ||
           chars_equals(span.start, length, "true") || chars_equals(span.start, length, "false");
}

/* Writes the list whose bracket opens the span, unless nothing is left of it. Gives its end. */
static const char *write_list(struct writer *writer, struct span span)
{
    const char *opening = span.start;
    const char *closing = *opening == '<' ? ">" : ")";
    struct span rest = {opening + 1, find_outside((struct span){opening + 1, span.end}, closing)};
    struct span before = {opening, opening};
    for (const char *comma; rest.start < rest.end; rest.start = skip(comma, 2, rest)) {
        struct span entry = {rest.start, comma = find_outside(rest, ", ")};
        while (entry.end > entry.start && entry.end[-1] == ' ')
            entry.end--;
        size_t length = (size_t)(entry.end - entry.start);
        bool repeats =
            before.start + length == before.end && !memcmp(before.start, entry.start, length);
        if (writer->is_terse && (repeats || is_number(entry)))
            continue;
        if (before.start == opening)
            write_span(writer, opening, opening + 1);
        else
            text_append(&writer->text, ", ", 2);
        write_name(writer, entry);
        before = entry;
    }
    if (before.start != opening)
        write_span(writer, closing, closing + 1);
    return skip(rest.end, 1, span);
}

static void write_with_lists(struct writer *writer, struct span part)
{
    for (const char *at = part.start; at < part.end;) {
        if (chars_is_one_of(*at, "<("))
            at = write_list(writer, (struct span){at, part.end});
        else
            text_append(&writer->text, at++, 1);
    }
}

/* A lambda's parameters tell which types it is for: "(float)", or "(float)#2" for a second one. */
static void write_lambda(struct writer *writer, struct span part)
{
    part.start = write_list(writer, (struct span){strchr(part.start, '('), part.end});
    const char *end = find_outside(part, "}");
    if (!chars_equals(part.start, (size_t)(end - part.start), "#1"))
        write_span(writer, part.start, end);
}

/* Of the parts between the ::, this keeps the last, templates, and the function around a lambda. */
static void write_name(struct writer *writer, struct span name)
{
    if (writer->depth == MAX_DEPTH)
        return;
    writer->depth++;
    size_t start = writer->text.length;
    for (const char *next; name.start < name.end; name.start = next) {
        struct span part = {name.start, find_outside(name, "::")};
        next = skip(part.end, 2, name);
        bool is_last = next == name.end;
        bool is_lambda =
            text_after(part.start, LAMBDA) && part.end - part.start > (long)strlen(LAMBDA);
        const char *word = part.start + (*part.start == '&');
        bool is_namespace = word + chars_word_length(word) == part.end && !text_after(next, LAMBDA);
        if (is_lambda && is_last)
            write_lambda(writer, part);
        if (is_lambda || (!is_last && (is_namespace || text_after(part.start, "operator()"))))
            continue;
        if (writer->text.length > start)
            text_append(&writer->text, "::", 2);
        write_with_lists(writer,
                         (struct span){part.start, is_last ? part.end : find_outside(part, "(")});
    }
    writer->depth--;
}

/* Null when out of memory. */
static char *simplify(const char *name, bool is_terse)
{
    struct writer writer = {.is_terse = is_terse};
    write_name(&writer, (struct span){name, name + strlen(name)});
    return text_finish(&writer.text);
}

struct phrase brief_name(const char *name, size_t width)
{
    struct name_parts parts = name_split(name);
    char *instance = strndup(name + parts.qualified, parts.parameters - parts.qualified);
    if (!instance)
        return format_kernel(name, width);
    name_drop_unspelt(instance);
    char *brief = strlen(instance) > READABLE_LENGTH ? simplify(instance, false) : NULL;
    if (brief && strlen(brief) > width) {
        free(brief);
        brief = simplify(instance, true);
    }
    struct phrase phrase = format_short(brief && *brief ? brief : instance, width);
    free(brief);
    free(instance);
    return phrase;
}
