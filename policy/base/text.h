/* Strings on the heap. Each function gives null when out of memory. */
#ifndef KTUNE_POLICY_BASE_TEXT_H
#define KTUNE_POLICY_BASE_TEXT_H

#include "policy/base/base.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

char *text_format(const char *format, ...) PRINTF_LIKE(1);

/* The path itself if it is absolute, else the path inside the directory. */
char *text_path(const char *directory, const char *path);

/* What follows the prefix, or null if the text does not begin with it. Not a copy. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* For texts that may be null, which counts as empty. */
static inline const char *text_or_empty(const char *text)
{
    return text ? text : "";
}

static inline bool text_equals(const char *one, const char *other)
{
    return strcmp(text_or_empty(one), text_or_empty(other)) == 0;
}

/* Starts as {0}, and owns its strings. */
struct text_list {
    char **items;
    size_t count;
    bool failed; /* Something could not be added. */
};

/* Takes the string over. A null one counts as a failure. */
void text_list_add(struct text_list *list, char *text);
bool text_list_has(const struct text_list *list, const char *text);
void text_list_clear(struct text_list *list);

/* Starts as {0}. A failed allocation shows only in text_finish. */
struct text_builder {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
};

void text_append(struct text_builder *builder, const char *bytes, size_t length);
void text_append_format(struct text_builder *builder, const char *format, ...) PRINTF_LIKE(2);

/* The caller frees the result, which is null when out of memory. */
char *text_finish(struct text_builder *builder);

#endif
