#include "policy/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *text_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

char *text_path(const char *directory, const char *path)
{
    return path[0] == '/' ? strdup(path) : text_format("%s/%s", directory, path);
}

const char *text_after(const char *text, const char *prefix)
{
    /* The parsers ask this for each token, and mostly the first byte differs. */
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

void text_list_add(struct text_list *list, char *text)
{
    char **items = text ? reallocarray(list->items, list->count + 1, sizeof *items) : NULL;
    if (!items) {
        free(text);
        list->failed = true;
        return;
    }
    list->items = items;
    list->items[list->count++] = text;
}

bool text_list_has(const struct text_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

void text_list_clear(struct text_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct text_list){0};
}

void text_append(struct text_builder *builder, const char *bytes, size_t length)
{
    if (builder->failed)
        return;
    if (!builder->data || builder->length + length >= builder->capacity) {
        size_t capacity = 2 * (builder->length + length) + 64;
        char *data = realloc(builder->data, capacity);
        if (!data) {
            builder->failed = true;
            return;
        }
        builder->data = data;
        builder->capacity = capacity;
    }
    memcpy(builder->data + builder->length, bytes, length);
    builder->length += length;
    builder->data[builder->length] = '\0';
}

void text_append_format(struct text_builder *builder, const char *format, ...)
{
    char *piece;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&piece, format, arguments);
    va_end(arguments);
    if (length < 0) {
        builder->failed = true;
        return;
    }
    text_append(builder, piece, (size_t)length);
    free(piece);
}

char *text_finish(struct text_builder *builder)
{
    text_append(builder, "", 0);
    char *data = builder->data;
    if (builder->failed) {
        free(data);
        data = NULL;
    }
    *builder = (struct text_builder){0};
    return data;
}
