/* Memory that is handed out in pieces and freed all at once. */
#ifndef KTUNE_POLICY_BASE_ARENA_H
#define KTUNE_POLICY_BASE_ARENA_H

#include "policy/base/base.h"

#include <stdbool.h>
#include <stddef.h>

#define ARENA_MAX_MIB 256

/* Starts as {0}. Whoever declares one ends with arena_clear. */
struct arena {
    struct arena_chunk *chunks;
    size_t size;
    bool is_full; /* A request went over ARENA_MAX_MIB. Outlasts arena_clear. */
};

/* All of these give null when out of memory. New memory is zero. */
void *arena_array(struct arena *arena, size_t count, size_t size);
char *arena_copy(struct arena *arena, const char *text, size_t length);
char *arena_string(struct arena *arena, const char *text);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* Makes room for one more in an array that only this function has allocated. It may move. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size);

void arena_clear(struct arena *arena);

#endif
