#include "preload/capture/buffers.h"

#include "policy/buffer_list.h"

#include <stdlib.h>
#include <string.h>

int buffers_list_allocations(struct capture *capture, allocation_lookup *lookup,
                             struct error *error)
{
    uint64_t word;
    size_t words = capture->layout.bytes / sizeof word;
    capture->allocations = calloc(words + 1, sizeof *capture->allocations);
    if (!capture->allocations)
        return error_no_memory(error);
    for (size_t i = 0; i < words; i++) {
        memcpy(&word, capture->arguments + i * sizeof word, sizeof word);
        if (word && lookup(capture, word, &capture->allocations[capture->allocation_count]))
            capture->allocation_count++;
    }
    return 0;
}

static void add_allocation(struct capture *capture, allocation_lookup *lookup, uint64_t pointer,
                           int64_t field, bool writable)
{
    struct range allocation;
    if (pointer && lookup(capture, pointer, &allocation))
        capture->buffers[capture->buffer_count++] = (struct buffer_range){
            pointer, allocation.start, allocation.end - allocation.start, field, writable};
}

static int refuse_size(const struct field *field, uint64_t declared, uint64_t found,
                       struct error *error)
{
    return error_set(error,
                     "`%s` is declared with %llu bytes, but the GPU's memory there has only %llu; "
                     "correct its size",
                     field->name, (unsigned long long)declared, (unsigned long long)found);
}

static void add_range(struct capture *capture, const struct signature *signature, size_t index,
                      uint64_t pointer, uint64_t bytes)
{
    capture->buffers[capture->buffer_count++] =
        (struct buffer_range){pointer, pointer, bytes, (int64_t)index,
                              !signature_field(signature, index)->buffer.is_const};
}

static int add_field(struct capture *capture, const struct signature *signature, size_t index,
                     const struct scope *scope, allocation_lookup *lookup, struct error *error)
{
    const struct field *field = &signature->fields[index];
    uint64_t pointer = field_address(field, scope);
    if (!pointer || !field->buffer.count) {
        add_allocation(capture, lookup, pointer, (int64_t)index, !field->buffer.is_const);
        return 0;
    }
    uint64_t bytes;
    if (!field_bytes(field, scope, &bytes))
        return error_set(error, "the size of `%s`, `%s`, is negative or overflows", field->name,
                         expression_text(field->buffer.count));
    struct range chunk = {.end = pointer};
    while (chunk.end - pointer < bytes)
        if (!lookup(capture, chunk.end, &chunk))
            return refuse_size(field, bytes, chunk.end - pointer, error);
    if (bytes)
        add_range(capture, signature, index, pointer, bytes);
    return 0;
}

/* One copy cannot span two allocations, so listed buffers are cut where those end. Counts the
 * pieces, and adds up to `room` of them. */
static int add_listed(struct capture *capture, const struct signature *signature,
                      const struct scope *scope, allocation_lookup *lookup, size_t room,
                      size_t *count, struct error *error)
{
    struct listed_buffer listed = {0};
    int found;
    for (*count = 0; (found = buffer_list_next(signature, scope, &listed)) > 0;) {
        size_t index = signature->field_count + listed.list;
        for (uint64_t at = listed.address, left = listed.bytes; left; ++*count) {
            struct range allocation;
            if (!lookup(capture, at, &allocation))
                return refuse_size(signature_field(signature, index), listed.bytes,
                                   at - listed.address, error);
            uint64_t bytes = allocation.end - at < left ? allocation.end - at : left;
            if (*count < room)
                add_range(capture, signature, index, at, bytes);
            at += bytes;
            left -= bytes;
        }
    }
    if (found == 0)
        return 0;
    return error_set(error,
                     "the buffer list `%s` has more than %d buffers, or a count, an address or a "
                     "size that is negative or cannot be evaluated",
                     signature->lists[listed.list].field.name, BUFFER_LIST_MAX_COUNT);
}

bool buffers_next_undeclared(const struct capture *capture, const struct signature *signature,
                             struct undeclared_word *word)
{
    const struct parameter_layout *layout = &capture->layout;
    for (; word->parameter < layout->count; word->parameter++) {
        size_t start = layout->offsets[word->parameter];
        size_t end = start + layout->sizes[word->parameter];
        for (size_t at = round_up(word->end > start ? word->end : start, sizeof word->value);
             at + sizeof word->value <= end; at += sizeof word->value) {
            if (signature_field_in_word(signature, word->parameter, at - start))
                continue;
            memcpy(&word->value, capture->arguments + at, sizeof word->value);
            word->end = at + sizeof word->value;
            return true;
        }
    }
    return false;
}

/* Any aligned word that the driver knows as an address counts as a pointer. */
static void add_undeclared(struct capture *capture, const struct signature *signature,
                           allocation_lookup *lookup)
{
    struct undeclared_word word = {0};
    while (buffers_next_undeclared(capture, signature, &word))
        add_allocation(capture, lookup, word.value, BUFFER_UNDECLARED, true);
}

static int compare_buffers(const void *left, const void *right)
{
    const struct buffer_range *first = left;
    const struct buffer_range *second = right;
    if (first->address != second->address)
        return first->address < second->address ? -1 : 1;
    return (first->field > second->field) - (first->field < second->field);
}

static void join_buffers(struct capture *capture)
{
    qsort(capture->buffers, capture->buffer_count, sizeof *capture->buffers, compare_buffers);
    struct region *region = NULL;
    for (size_t i = 0; i < capture->buffer_count; i++) {
        const struct buffer_range *buffer = &capture->buffers[i];
        bool is_first = !region || buffer->address >= region->address + region->size;
        if (is_first) {
            region = &capture->regions[capture->region_count++];
            region->address = buffer->address;
        }
        region->is_target = is_first && buffer->field == BUFFER_TARGET;
        if (buffer->address + buffer->size > region->address + region->size)
            region->size = buffer->address + buffer->size - region->address;
        region->writable |= buffer->writable;
    }
}

int buffers_find(struct capture *capture, const struct signature *signature,
                 const struct scope *scope, allocation_lookup *lookup, struct ranges targets,
                 size_t variable_count, struct error *error)
{
    capture->buffers = NULL;
    capture->regions = NULL;
    capture->buffer_count = 0;
    capture->region_count = 0;
    size_t listed_count;
    if (add_listed(capture, signature, scope, lookup, 0, &listed_count, error) < 0)
        return -1;
    size_t most = signature->field_count + listed_count + capture->layout.bytes / sizeof(uint64_t) +
                  targets.count + 1;
    capture->buffers = calloc(most, sizeof *capture->buffers);
    capture->regions = calloc(most + variable_count, sizeof *capture->regions);
    if (!capture->buffers || !capture->regions)
        return error_no_memory(error);
    for (size_t i = 0; i < signature->field_count; i++)
        if (signature->fields[i].kind == FIELD_POINTER &&
            add_field(capture, signature, i, scope, lookup, error) < 0)
            return -1;
    if (add_listed(capture, signature, scope, lookup, listed_count, &listed_count, error) < 0)
        return -1;
    add_undeclared(capture, signature, lookup);
    for (size_t i = 0; i < targets.count; i++) {
        struct range target = targets.items[i];
        capture->buffers[capture->buffer_count++] = (struct buffer_range){
            target.start, target.start, target.end - target.start, BUFFER_TARGET, true};
    }
    join_buffers(capture);
    return 0;
}

bool buffers_may_hold_pointers(const struct signature *signature, const struct buffer_range *buffer)
{
    return buffer->field < 0 ||
           signature_field(signature, (size_t)buffer->field)->buffer.may_hold_pointers;
}

static bool has_writable_region(const struct capture *capture)
{
    for (size_t i = 0; i < capture->region_count; i++)
        if (capture->regions[i].writable)
            return true;
    return false;
}

bool buffers_are_empty(const struct capture *capture, const struct signature *signature)
{
    bool may_have_output = false;
    for (size_t i = 0; i < signature->field_count + signature->list_count; i++) {
        const struct field *field = signature_field(signature, i);
        may_have_output |= field->kind == FIELD_POINTER && !field->buffer.is_const;
    }
    for (struct undeclared_word word = {0}; buffers_next_undeclared(capture, signature, &word);)
        may_have_output |= !word.value;
    return may_have_output && !has_writable_region(capture);
}

int buffers_check_writes(const struct capture *capture, struct error *error)
{
    if (has_writable_region(capture))
        return 0;
    return error_set(error, "the launch has no buffer to write, so no variant can be checked; if "
                            "it writes a __device__ variable, list that in `globals`");
}

static bool recall(const struct capture *capture, uint64_t address, struct range *allocation)
{
    for (size_t i = 0; i < capture->allocation_count; i++) {
        *allocation = capture->allocations[i];
        if (allocation->start <= address && address < allocation->end)
            return true;
    }
    return false;
}

/* A declared size may have led past an allocation, into one that no argument points to. */
static int recall_regions(struct capture *capture, struct error *error)
{
    struct range *spans = reallocarray(
        capture->allocations, capture->allocation_count + capture->region_count + 1, sizeof *spans);
    if (!spans)
        return error_no_memory(error);
    capture->allocations = spans;
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        if (!region->variable)
            spans[capture->allocation_count++] =
                (struct range){region->address, region->address + region->size};
    }
    return 0;
}

static int check_buffer(const struct capture *taken, const struct buffer_range *buffer,
                        const struct signature *signature, struct error *error)
{
    const struct region *copy = capture_find_region(taken, buffer->address, buffer->size);
    if (copy && (copy->writable || !buffer->writable))
        return 0;
    if (buffer->field < 0)
        return error_set(error, "a pointer that `args` does not declare needs both copies of its "
                                "whole allocation, which the capture lacks; capture again");
    const struct field *field = signature_field(signature, (size_t)buffer->field);
    return error_set(error, "`%s` %s; capture again", field->name,
                     copy                  ? "was captured as const, so its result is missing"
                     : field->buffer.count ? "is now larger than what was captured"
                                           : "has no size, and only a part of its allocation was "
                                             "captured");
}

static int place_regions(struct capture *capture, const struct capture *taken,
                         const struct signature *signature, struct error *error)
{
    for (size_t i = 0; i < capture->buffer_count; i++)
        if (check_buffer(taken, &capture->buffers[i], signature, error) < 0)
            return -1;
    for (size_t i = 0; i < capture->region_count; i++) {
        struct region *region = &capture->regions[i];
        const struct region *copy = capture_find_region(taken, region->address, region->size);
        if (!copy)
            return error_set(error, "the capture's manifest is damaged");
        uint64_t offset = region->address - copy->address;
        region->before = copy->before + offset;
        region->after = (region->writable ? copy->after : copy->before) + offset;
    }
    return 0;
}

static bool has_variable(const struct capture *capture, const char *name)
{
    for (size_t i = 0; i < capture->region_count; i++)
        if (capture->regions[i].variable && strcmp(capture->regions[i].variable, name) == 0)
            return true;
    return false;
}

/* All of them stay, since the application may have looked any of them up. */
static int move_variables(struct capture *capture, struct capture *taken, const struct rule *rule,
                          struct error *error)
{
    for (size_t i = 0; i < taken->region_count; i++) {
        if (taken->regions[i].variable)
            capture->regions[capture->region_count++] = taken->regions[i];
        taken->regions[i].variable = NULL;
    }
    for (size_t i = 0; i < rule->global_count; i++)
        if (!has_variable(capture, rule->globals[i]))
            return error_set(error, "the variable `%s` was not captured; capture again",
                             rule->globals[i]);
    return 0;
}

static int recall_targets(const struct capture *capture, struct ranges *targets,
                          struct error *error)
{
    *targets = (struct ranges){.items = calloc(capture->buffer_count + 1, sizeof *targets->items)};
    for (size_t i = 0; targets->items && i < capture->buffer_count; i++) {
        const struct buffer_range *buffer = &capture->buffers[i];
        if (buffer->field == BUFFER_TARGET)
            targets->items[targets->count++] =
                (struct range){buffer->address, buffer->address + buffer->size};
    }
    return targets->items ? 0 : error_no_memory(error);
}

int buffers_refit(struct capture *capture, const struct rule *rule, const struct scope *scope,
                  struct error *error)
{
    struct ranges targets;
    if (recall_regions(capture, error) < 0 || recall_targets(capture, &targets, error) < 0)
        return -1;
    struct capture taken = {.buffers = capture->buffers,
                            .regions = capture->regions,
                            .region_count = capture->region_count};
    bool fits = buffers_find(capture, &rule->signature, scope, recall, targets, taken.region_count,
                             error) == 0 &&
                place_regions(capture, &taken, &rule->signature, error) == 0 &&
                move_variables(capture, &taken, rule, error) == 0;
    capture_clear(&taken);
    free(targets.items);
    return fits ? buffers_check_writes(capture, error) : -1;
}

static bool lies_alike(const struct region *first, const struct region *next)
{
    uint64_t distance = next->address - first->address;
    return first->is_target && next->is_target && !next->variable &&
           distance - first->size <= CAPTURE_TARGET_GAP &&
           next->before - first->before == distance && next->after - first->after == distance;
}

void buffers_join_targets(struct capture *capture)
{
    size_t count = 0;
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        struct region *last = count ? &capture->regions[count - 1] : NULL;
        if (last && lies_alike(last, region))
            last->size = region->address + region->size - last->address;
        else
            capture->regions[count++] = *region;
    }
    capture->region_count = count;
    count = 0;
    for (size_t i = 0; i < capture->buffer_count; i++) {
        struct buffer_range buffer = capture->buffers[i];
        const struct region *region = capture_find_region(capture, buffer.address, buffer.size);
        if (region->is_target)
            buffer.size = region->size;
        if (!region->is_target || buffer.address == region->address)
            capture->buffers[count++] = buffer;
    }
    capture->buffer_count = count;
}

static uint64_t name_allocation(void *capture, uint64_t address)
{
    struct range allocation;
    return recall(capture, address, &allocation) ? allocation.start : 0;
}

void buffers_group(struct capture *capture, void *const *arguments)
{
    if (!capture->has_subkey)
        subkey_group(&capture->subkey, &capture->layout, arguments, name_allocation, capture);
    capture->has_subkey = true;
}
