#include "policy/base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_CHUNK_BYTES ((size_t)2 << 10)
#define CHUNK_BYTES ((size_t)16 << 10)
#define MAX_BYTES ((size_t)ARENA_MAX_MIB << 20)
#define FIRST_CAPACITY 4

struct arena_chunk {
    struct arena_chunk *next;
    size_t used;
    size_t capacity;
    alignas(max_align_t) unsigned char bytes[];
};

static struct arena_chunk *add_chunk(struct arena *arena, size_t bytes)
{
#ifdef __SANITIZE_ADDRESS__
    /* The sanitizer sees an overrun only at the end of an allocation. */
    size_t capacity = bytes;
#else
    size_t usual = arena->chunks ? CHUNK_BYTES : FIRST_CHUNK_BYTES;
    size_t capacity = bytes > usual ? bytes : usual;
#endif
    if (arena->size + capacity > MAX_BYTES) {
        arena->is_full = true;
        return NULL;
    }
    struct arena_chunk *chunk = malloc(sizeof(*chunk) + capacity);
    if (!chunk)
        return NULL;
    *chunk = (struct arena_chunk){.next = arena->chunks, .capacity = capacity};
    arena->chunks = chunk;
    arena->size += capacity;
    return chunk;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > MAX_BYTES) {
        arena->is_full = true;
        return NULL;
    }
    struct arena_chunk *chunk = arena->chunks;
    size_t start = chunk ? (chunk->used + alignof(max_align_t) - 1) & -alignof(max_align_t) : 0;
    if (!chunk || start + bytes > chunk->capacity) {
        chunk = add_chunk(arena, bytes);
        start = 0;
    }
    if (!chunk)
        return NULL;
    chunk->used = start + bytes;
    return memset(chunk->bytes + start, 0, bytes);
}

char *arena_copy(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_array(arena, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *arena_string(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *copy = arena_copy(arena, text, (size_t)length);
    free(text);
    return copy;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    if (count == 0)
        return arena_array(arena, FIRST_CAPACITY, size);
    /* The capacity doubles, so the count alone tells when it is reached. */
    if (count < FIRST_CAPACITY || (count & (count - 1)) != 0)
        return items;
    void *larger = arena_array(arena, 2 * count, size);
    return larger ? memcpy(larger, items, count * size) : NULL;
}

void arena_clear(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        free(chunk);
    }
    arena->size = 0;
}
