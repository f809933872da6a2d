/* The sandbox's memory, cut wherever the way to restore or to compare it changes. */
#ifndef KTUNE_TUNER_WORKER_SEGMENTS_H
#define KTUNE_TUNER_WORKER_SEGMENTS_H

#include "preload/tuner/job.h"
#include "preload/tuner/worker/address_space.h"
#include "preload/tuner/worker/gpu_ops_types.h"

enum segment_kind {
    SEGMENT_MARGIN, /* The rest of a page. */
    SEGMENT_INPUT,
    SEGMENT_OUTPUT,     /* Writable, with a declared size. */
    SEGMENT_UNDECLARED, /* Writable, and others than the kernel may have written there too. */
};

struct segment {
    enum segment_kind kind;
    uint64_t address;
    uint64_t size;
    const struct region *region;       /* Null for a margin. */
    uint64_t offset;                   /* Within the region. */
    const struct buffer_range *buffer; /* What messages name it by, or null. */
    struct element element;
    bool tolerant;
    struct tolerance tolerance;
    /* With `mtol`: the bits of its buffer's magnitude as the original last left it, and as it
     * leaves it from the application's own data. */
    uint64_t magnitude;
    uint64_t real_magnitude;
    bool is_in_place; /* An input that is the snapshot's own memory, and cannot be written. */
    bool ignored;
    bool is_volatile;
    bool zeroed; /* In the trial state, as are the next two. */
    bool poisoned;
    bool nudged;
    /* Of the last comparison: whether it differed, and what a look at the reference has found. */
    bool differs;
    unsigned long long not_finite;
    struct errors original_errors;
    struct range changed; /* The offsets between which the original changes the trial state. */
};

struct segments {
    struct segment *items;
    size_t count;
};

/* The module is the worker's copy of the application's, which has the variables. */
int segments_cut(struct segments *segments, const struct job *job, const struct ranges *runs,
                 const struct pieces *pieces, CUmodule module, struct error *error);

/* Null where the rule does not name the pointer. */
const struct field *segments_field(const struct job *job, const struct buffer_range *buffer);

/* The index of the first segment that has this one's buffer and format. */
size_t segments_first_of_buffer(const struct segments *segments, size_t index);

static inline bool segment_is_writable(const struct segment *segment)
{
    return segment->kind == SEGMENT_OUTPUT || segment->kind == SEGMENT_UNDECLARED;
}

#endif
