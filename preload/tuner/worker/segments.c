#include "preload/tuner/worker/segments.h"

#include <stdlib.h>

static const struct element elements[] = {
    [FLOAT_NONE] = {1, 0}, [FLOAT_F16] = {2, 10}, [FLOAT_BF16] = {2, 7},
    [FLOAT_F32] = {4, 23}, [FLOAT_F64] = {8, 52},
};

const struct field *segments_field(const struct job *job, const struct buffer_range *buffer)
{
    return buffer && buffer->field >= 0
               ? signature_field(&job->rule->signature, (size_t)buffer->field)
               : NULL;
}

size_t segments_first_of_buffer(const struct segments *segments, size_t index)
{
    const struct segment *own = &segments->items[index];
    size_t first = 0;
    while (segments->items[first].buffer != own->buffer ||
           segments->items[first].element.fraction_bits != own->element.fraction_bits)
        first++;
    return first;
}

static const struct buffer *declaration_of(const struct job *job, const struct buffer_range *buffer)
{
    static const struct buffer unknown;
    const struct field *field = segments_field(job, buffer);
    return field ? &field->buffer : &unknown;
}

static bool covers(const struct buffer_range *buffer, uint64_t address)
{
    return address >= buffer->address && address - buffer->address < buffer->size;
}

/* A buffer of unknown size counts as its first byte. */
static bool overlaps_input(const struct job *job, const struct buffer_range *buffer)
{
    for (size_t i = 0; i < job->capture.buffer_count; i++) {
        const struct buffer_range *other = &job->capture.buffers[i];
        const struct buffer *declared = declaration_of(job, other);
        if (!declared->write_only && !declared->reset_to_zero &&
            (covers(buffer, other->pointer) || (declared->count && covers(other, buffer->pointer))))
            return true;
    }
    return false;
}

/* Where buffers overlap, the stricter comparison holds. */
static void adopt(struct segment *segment, const struct job *job, const struct buffer_range *buffer,
                  bool is_first)
{
    const struct buffer *declared = declaration_of(job, buffer);
    struct element element = elements[declared->format];
    if (is_first) {
        segment->buffer = buffer;
        segment->element = element;
        segment->tolerant = !job->request.deterministic;
        segment->tolerance = declared->tolerance;
        segment->ignored = true;
    }
    if (element.fraction_bits != segment->element.fraction_bits ||
        (segment->address | segment->size | buffer->pointer) % element.bytes)
        segment->element = elements[FLOAT_NONE];
    segment->tolerant &= declared->has_tolerance && segment->element.fraction_bits;
    segment->tolerance.rtol = fmin(segment->tolerance.rtol, declared->tolerance.rtol);
    segment->tolerance.atol = fmin(segment->tolerance.atol, declared->tolerance.atol);
    segment->tolerance.mtol = fmin(segment->tolerance.mtol, declared->tolerance.mtol);
    segment->ignored &= declared->ignore;
    segment->is_volatile |= declared->is_volatile;
    bool is_free = declared->count && !overlaps_input(job, buffer);
    segment->zeroed |= is_free && declared->reset_to_zero;
    segment->poisoned =
        !segment->zeroed && (segment->poisoned || (is_free && declared->write_only));
}

/* A pointer without a size owns what follows it, up to the next pointer. */
static const struct buffer_range *find_owner(const struct job *job, uint64_t address)
{
    const struct buffer_range *owner = NULL;
    for (size_t i = 0; i < job->capture.buffer_count; i++) {
        const struct buffer_range *buffer = &job->capture.buffers[i];
        if (covers(buffer, address) && buffer->pointer <= address &&
            (!owner || buffer->pointer > owner->pointer ||
             (buffer->pointer == owner->pointer && buffer->writable && !owner->writable)))
            owner = buffer;
    }
    return owner;
}

/* Whether the PTX shows that no pointer into this memory is read through. */
static bool is_never_read(const struct job *job, uint64_t address)
{
    json_object *pointers = job->request.write_only;
    for (size_t i = 0; i < job->capture.buffer_count; i++) {
        const struct buffer_range *buffer = &job->capture.buffers[i];
        bool is_listed = false;
        for (size_t j = 0; j < record_length(pointers); j++)
            is_listed |=
                json_object_get_uint64(json_object_array_get_idx(pointers, j)) == buffer->pointer;
        if (covers(buffer, address) && !is_listed)
            return false;
    }
    return true;
}

static void classify(struct segment *segment, const struct job *job)
{
    for (size_t i = 0; i < job->capture.buffer_count; i++) {
        const struct buffer_range *buffer = &job->capture.buffers[i];
        if (!buffer->writable || !covers(buffer, segment->address))
            continue;
        if (declaration_of(job, buffer)->count) {
            adopt(segment, job, buffer, segment->kind != SEGMENT_OUTPUT);
            segment->kind = SEGMENT_OUTPUT;
        } else if (segment->kind == SEGMENT_INPUT) {
            segment->kind = SEGMENT_UNDECLARED;
        }
    }
    if (segment->kind == SEGMENT_OUTPUT)
        return;
    segment->buffer = find_owner(job, segment->address);
    if (!segment->buffer || !segment->buffer->writable)
        return;
    adopt(segment, job, segment->buffer, true);
    segment->poisoned = is_never_read(job, segment->address);
}

static uint64_t next_edge(const struct capture *capture, uint64_t address, uint64_t end)
{
    for (size_t i = 0; i < capture->buffer_count; i++) {
        const struct buffer_range *buffer = &capture->buffers[i];
        const uint64_t edges[] = {buffer->address, buffer->pointer, buffer->address + buffer->size};
        for (size_t j = 0; j < COUNT_OF(edges); j++)
            if (edges[j] > address && edges[j] < end)
                end = edges[j];
    }
    return end;
}

/* Shortens the stretch so that it is either all in place or not at all, and says which. */
static bool cut_at_pieces(const struct pieces *pieces, uint64_t address, uint64_t *end)
{
    for (const struct piece *piece = pieces->items; piece < pieces->items + pieces->count;
         piece++) {
        if (!piece->in_place_at || piece->in_place_at + piece->size <= address)
            continue;
        bool is_in_place = piece->in_place_at <= address;
        uint64_t edge = piece->in_place_at + (is_in_place ? piece->size : 0);
        *end = edge < *end ? edge : *end;
        return is_in_place;
    }
    return false;
}

static struct segment *add(struct segments *segments, const struct region *region, uint64_t address,
                           uint64_t size)
{
    struct segment *segment = &segments->items[segments->count++];
    *segment = (struct segment){.kind = region ? SEGMENT_INPUT : SEGMENT_MARGIN,
                                .address = address,
                                .size = size,
                                .region = region,
                                .element = elements[FLOAT_NONE]};
    return segment;
}

static void cut_run(struct segments *segments, const struct job *job, const struct range *run,
                    const struct pieces *pieces)
{
    for (uint64_t address = run->start, end; address < run->end; address = end) {
        end = next_edge(&job->capture, address, run->end);
        bool is_in_place = cut_at_pieces(pieces, address, &end);
        const struct region *region = capture_find_region(&job->capture, address, 1);
        struct segment *segment = add(segments, region, address, end - address);
        if (region) {
            segment->is_in_place = is_in_place;
            segment->offset = address - region->address;
            classify(segment, job);
        }
    }
}

static int add_variable(struct segments *segments, const struct region *region, CUmodule module,
                        struct error *error)
{
    CUdeviceptr address;
    size_t size;
    if (driver.module_get_global(&address, &size, module, region->variable) != CUDA_SUCCESS ||
        size != region->size)
        return error_set(error, "the sandbox's copy of the module lacks `%s`", region->variable);
    add(segments, region, address, size)->kind = SEGMENT_UNDECLARED;
    return 0;
}

int segments_cut(struct segments *segments, const struct job *job, const struct ranges *runs,
                 const struct pieces *pieces, CUmodule module, struct error *error)
{
    const struct capture *capture = &job->capture;
    size_t most =
        3 * capture->buffer_count + runs->count + pieces->count * 2 + capture->region_count;
    *segments = (struct segments){.items = calloc(most, sizeof *segments->items)};
    if (!segments->items)
        return error_no_memory(error);
    for (size_t i = 0; i < runs->count; i++)
        cut_run(segments, job, &runs->items[i], pieces);
    for (size_t i = 0; i < capture->region_count; i++)
        if (capture->regions[i].variable &&
            add_variable(segments, &capture->regions[i], module, error) < 0)
            return -1;
    return 0;
}
