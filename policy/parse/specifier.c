#include "policy/parse/specifier.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"

#include <signal.h>
#include <string.h>

enum keyword {
    SIGNED,
    UNSIGNED,
    CHAR,
    SHORT,
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    INT128,
    KEYWORD_COUNT,
};

static const char *const keywords[] = {"signed", "unsigned", "char",   "short",    "int",
                                       "long",   "float",    "double", "__int128", NULL};
static const char *const ignored_qualifiers[] = {
    "__restrict__", "__restrict", "restrict", "__grid_constant__", "register", "typename", NULL};
static const char *const tags[] = {"struct", "class", "union", "enum", NULL};

/* In any other namespace a familiar name may mean something else. */
static const char *const namespaces[] = {
    "::", "cuda::", "std::", "at::", "c10::", "cutlass::", "thrust::"};

static int take_one_of(struct cursor *cursor, const char *const *words)
{
    size_t length = chars_word_length(cursor->at);
    int index = chars_index(cursor->at, length, words);
    if (index >= 0)
        cursor_skip(cursor, length);
    return index;
}

bool specifier_is_keyword(const char *word, size_t length)
{
    return chars_index(word, length, keywords) >= 0 || chars_index(word, length, tags) >= 0;
}

void specifier_qualifiers(struct cursor *cursor, struct type *type)
{
    for (;;) {
        if (cursor_take(cursor, "const"))
            type->is_const = true;
        else if (cursor_take(cursor, "volatile"))
            type->is_volatile = true;
        else if (take_one_of(cursor, ignored_qualifiers) < 0)
            return;
    }
}

bool specifier_opens_struct(struct cursor *cursor)
{
    struct cursor ahead = *cursor;
    if (!cursor_take(&ahead, "struct"))
        return false;
    cursor_skip(&ahead, chars_identifier_length(ahead.at));
    if (!cursor_take(&ahead, "{"))
        return false;
    *cursor = ahead;
    return true;
}

/* The one-word name for these counts of keywords, or null where C has no such type. */
static const char *name_of_keywords(const unsigned *seen)
{
    unsigned signs = seen[SIGNED] + seen[UNSIGNED];
    unsigned reals = seen[FLOAT] + seen[DOUBLE];
    if (seen[DOUBLE] == 1 && seen[LONG] == 1)
        return "long double";
    unsigned widths = seen[CHAR] + seen[SHORT] + (seen[LONG] > 0) + seen[INT128] + reals;
    if (signs > 1 || widths > 1 || seen[INT] > 1 || seen[LONG] > 2 ||
        (reals && signs + seen[INT]) || (seen[CHAR] && seen[INT]))
        return NULL;
    if (reals || seen[INT128])
        return seen[FLOAT] ? "float" : seen[DOUBLE] ? "double" : "__int128";
    if (seen[UNSIGNED])
        return seen[CHAR] ? "uchar" : seen[SHORT] ? "ushort" : seen[LONG] ? "ulong" : "uint";
    if (seen[CHAR])
        return seen[SIGNED] ? "int8_t" : "char";
    return seen[SHORT] ? "short" : seen[LONG] ? "long" : "int";
}

static int read_keywords(struct cursor *cursor, struct type *type, const char **name)
{
    struct cursor start = *cursor;
    unsigned seen[KEYWORD_COUNT] = {0};
    for (int keyword; (keyword = take_one_of(cursor, keywords)) >= 0;) {
        seen[keyword]++;
        specifier_qualifiers(cursor, type);
    }
    *name = name_of_keywords(seen);
    return *name ? 0 : cursor_error(&start, "these words make no C type");
}

static int skip_template_arguments(struct cursor *cursor)
{
    long angles = 0;
    long parentheses = 0;
    do {
        char c = *cursor->at;
        if (!c)
            return cursor_expected(cursor, "'>'");
        parentheses += (c == '(') - (c == ')');
        angles += parentheses ? 0 : (c == '<') - (c == '>');
        cursor_skip(cursor, 1);
    } while (angles > 0);
    return 0;
}

static int read_qualified_name(struct cursor *cursor, const char **name)
{
    while (take_one_of(cursor, tags) >= 0)
        continue;
    const char *start = cursor->at;
    cursor_take(cursor, "::");
    do {
        if (cursor_take(cursor, "(anonymous namespace)"))
            continue;
        size_t length = chars_identifier_length(cursor->at);
        if (!length)
            return cursor_expected(cursor, "a type");
        cursor_skip(cursor, length);
        if (*cursor->at == '<' && skip_template_arguments(cursor) < 0)
            return -1;
    } while (cursor_take(cursor, "::"));
    const struct node *spelling = node_slice(cursor->reader, cursor->node, start, cursor->at);
    if (!spelling)
        return -1;
    *name = spelling->text;
    return 0;
}

static const char *without_namespace(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(namespaces); i++)
        if (text_after(name, namespaces[i]))
            name += strlen(namespaces[i]);
    return name;
}

int specifier_type(struct cursor *cursor, struct type *type)
{
    const char *name;
    bool is_basic = chars_index(cursor->at, chars_word_length(cursor->at), keywords) >= 0;
    if ((is_basic ? read_keywords(cursor, type, &name) : read_qualified_name(cursor, &name)) < 0)
        return -1;
    struct type found;
    struct type *element = arena_array(cursor->reader->scratch, 1, sizeof(*element));
    if (!element)
        return -1;
    if (!type_find(without_namespace(name), &found, element))
        found = (struct type){.kind = FIELD_OPAQUE, .alignment = 1, .name = name};
    found.element = element->size ? element : NULL;
    found.is_const = type->is_const;
    found.is_volatile = type->is_volatile;
    *type = found;
    return 0;
}
