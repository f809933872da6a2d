#include "preload/tuner/worker/uncaptured_pointers.h"

#include <stdlib.h>
#include <sys/param.h>

#define CHUNK_BYTES (UINT64_C(1) << 20)

/* After so many bytes without such a word, the rest of a segment is not read. */
#define MOST_VAIN_BYTES (UINT64_C(64) << 20)

/* Pairs of small integers look like addresses too. Of too many words, those stay that lie nearest
 * to the snapshot's memory, as a process's allocations lie near each other. */
#define MOST_POINTERS ((size_t)1 << 15)

struct candidate_pointer {
    uint64_t distance;
    uint64_t address;
};

struct search {
    struct capture exact; /* Before its targets were joined, which may have others between them. */
    uint64_t farthest;    /* The distance from which on a word would not stay. */
    size_t count;
    struct candidate_pointer found[2 * MOST_POINTERS];
    uint64_t chunk[CHUNK_BYTES / sizeof(uint64_t)];
};

static int compare_found(const void *left, const void *right)
{
    const struct candidate_pointer *first = left;
    const struct candidate_pointer *second = right;
    if (first->distance != second->distance)
        return first->distance < second->distance ? -1 : 1;
    return (first->address > second->address) - (first->address < second->address);
}

static void keep_nearest(struct search *search)
{
    qsort(search->found, search->count, sizeof *search->found, compare_found);
    size_t count = 0;
    for (size_t i = 0; i < search->count && count < MOST_POINTERS; i++)
        if (!count || search->found[i].address != search->found[count - 1].address)
            search->found[count++] = search->found[i];
    search->count = count;
    if (count == MOST_POINTERS)
        search->farthest = search->found[count - 1].distance;
}

/* A target is writable, so a read-only region does not stand for it. */
static bool add_word(struct search *search, uint64_t word)
{
    uint64_t anchor = search->exact.regions[0].address;
    uint64_t distance = MAX(word, anchor) - MIN(word, anchor);
    if (!MAY_BE_ADDRESS(word) || distance >= search->farthest)
        return false;
    const struct region *region = capture_find_region(&search->exact, word, 1);
    if (region && region->writable)
        return false;
    if (search->count == COUNT_OF(search->found))
        keep_nearest(search);
    search->found[search->count++] = (struct candidate_pointer){distance, word};
    return true;
}

static int search_segment(struct search *search, struct sandbox *sandbox,
                          const struct segment *segment, struct error *error)
{
    uint64_t copy = snapshot_view_before(&sandbox->view, segment);
    uint64_t end = round_down(copy + segment->size, sizeof(uint64_t));
    uint64_t at = round_up(copy, sizeof(uint64_t));
    for (uint64_t last_find = at; at < end && at - last_find < MOST_VAIN_BYTES; at += CHUNK_BYTES) {
        uint64_t size = MIN(end - at, CHUNK_BYTES);
        CUresult result = driver.copy_to_host(search->chunk, at, size, sandbox->ops.stream);
        if (result == CUDA_SUCCESS)
            result = driver.stream_synchronize(sandbox->ops.stream);
        if (driver_check(result, "read the snapshot", error) < 0)
            return -1;
        for (size_t i = 0; i < size / sizeof(uint64_t); i++)
            if (add_word(search, search->chunk[i]))
                last_find = at;
    }
    return 0;
}

/* A rule may declare pointers as bytes or as integers, but hardly as floating-point numbers. */
static bool may_hold_pointers(const struct job *job, const struct segment *segment)
{
    const struct field *field = segments_field(job, segment->buffer);
    return segment->region && !(field && field->buffer.count && field->buffer.format);
}

json_object *uncaptured_pointers_list(struct sandbox *sandbox)
{
    struct search *search = calloc(1, sizeof *search);
    if (!search)
        return NULL;
    search->farthest = UINT64_MAX;
    struct error error = {0};
    int result = capture_from_record(
        &search->exact, record_get(sandbox->job->request.message.record, "capture"), &error);
    for (size_t i = 0; result == 0 && i < sandbox->segments.count; i++) {
        const struct segment *segment = &sandbox->segments.items[i];
        if (may_hold_pointers(sandbox->job, segment))
            result = search_segment(search, sandbox, segment, &error);
    }
    keep_nearest(search);
    json_object *list = search->count ? json_object_new_array() : NULL;
    for (size_t i = 0; i < search->count; i++)
        record_append(list, json_object_new_uint64(search->found[i].address));
    capture_clear(&search->exact);
    error_clear(&error);
    free(search);
    return list;
}
