/* A string that is built piece by piece. */
#ifndef KTUNE_POLICY_WRITER_H
#define KTUNE_POLICY_WRITER_H

#include "policy/error.h"

#include <stdbool.h>
#include <stddef.h>

/* Starts as {0}. A failed allocation shows only in writer_finish. */
struct writer {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
};

void writer_append(struct writer *writer, const char *bytes, size_t length);
void writer_format(struct writer *writer, const char *format, ...) PRINTF_LIKE(2);

/* The caller frees the result, which is null when out of memory. */
char *writer_finish(struct writer *writer);

#endif
