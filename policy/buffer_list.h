/* The buffers of a rule's `buffer_lists`, whose number differs from launch to launch. */
#ifndef KTUNE_POLICY_BUFFER_LIST_H
#define KTUNE_POLICY_BUFFER_LIST_H

#include "policy/signature.h"

#define BUFFER_LIST_MAX_COUNT 65536

/* One buffer of a list, with those that directly follow it in memory. Starts as {0}. */
struct listed_buffer {
    uint64_t address;
    uint64_t bytes;
    size_t list;
    int64_t next; /* The index of the list's first buffer that has not been given yet. */
};

/* Steps on through all lists, passing over null and empty buffers. Returns 1, or 0 after the last.
 * Returns -1 if an expression of that list gives no value within its range. */
int buffer_list_next(const struct signature *signature, const struct scope *scope,
                     struct listed_buffer *buffer);

#endif
