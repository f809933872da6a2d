#include "policy/writer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void writer_append(struct writer *writer, const char *bytes, size_t length)
{
    if (writer->failed)
        return;
    if (!writer->data || writer->length + length >= writer->capacity) {
        size_t capacity = 2 * (writer->length + length) + 64;
        char *data = realloc(writer->data, capacity);
        if (!data) {
            writer->failed = true;
            return;
        }
        writer->data = data;
        writer->capacity = capacity;
    }
    memcpy(writer->data + writer->length, bytes, length);
    writer->length += length;
    writer->data[writer->length] = '\0';
}

void writer_format(struct writer *writer, const char *format, ...)
{
    char *piece;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&piece, format, arguments);
    va_end(arguments);
    if (length < 0) {
        writer->failed = true;
        return;
    }
    writer_append(writer, piece, (size_t)length);
    free(piece);
}

char *writer_finish(struct writer *writer)
{
    writer_append(writer, "", 0);
    char *data = writer->data;
    if (writer->failed) {
        free(data);
        data = NULL;
    }
    *writer = (struct writer){0};
    return data;
}
