/* Bytes that someone else owns, read with their bounds checked. They may lie at any address. */
#ifndef KTUNE_FATBIN_SPAN_H
#define KTUNE_FATBIN_SPAN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *data;
    size_t size;
};

static inline bool span_part(struct span whole, uint64_t offset, uint64_t size, struct span *part)
{
    if (offset > whole.size || size > whole.size - offset)
        return false;
    *part = (struct span){whole.data + offset, size};
    return true;
}

static inline bool span_read(struct span whole, uint64_t offset, void *value, size_t size)
{
    struct span part;
    if (!span_part(whole, offset, size, &part))
        return false;
    memcpy(value, part.data, size);
    return true;
}

/* Moves the first bytes out of `rest`. */
static inline bool span_take(struct span *rest, uint64_t size, struct span *taken)
{
    return span_part(*rest, 0, size, taken) && span_part(*rest, size, rest->size - size, rest);
}

static inline bool span_starts_with(struct span whole, const char *start)
{
    return whole.size >= strlen(start) && memcmp(whole.data, start, strlen(start)) == 0;
}

static inline bool span_equals(struct span one, struct span other)
{
    return one.size == other.size && (!one.size || memcmp(one.data, other.data, one.size) == 0);
}

/* From the offset to the next zero byte or the end. Empty if the offset lies outside. */
static inline struct span span_string(struct span whole, uint64_t offset)
{
    if (offset >= whole.size)
        return (struct span){"", 0};
    return (struct span){whole.data + offset, strnlen(whole.data + offset, whole.size - offset)};
}

#endif
