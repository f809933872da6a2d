#include "preload/capture/capture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void put_bytes(json_object *record, const char *name, const void *bytes, size_t size)
{
    char *digits = calloc(size + 1, 2);
    for (size_t i = 0; digits && i < size; i++)
        snprintf(digits + 2 * i, 3, "%02x", ((const unsigned char *)bytes)[i]);
    record_put_text(record, name, digits);
    free(digits);
}

static bool get_bytes(json_object *record, const char *name, void *bytes, size_t size)
{
    const char *digits = record_text(record, name);
    if (!digits || strlen(digits) != 2 * size)
        return false;
    for (size_t i = 0; i < size; i++) {
        char pair[] = {digits[2 * i], digits[2 * i + 1], '\0'};
        ((unsigned char *)bytes)[i] = (unsigned char)strtoul(pair, NULL, 16);
    }
    return true;
}

static json_object *put_list(json_object *record, const char *name)
{
    record_put(record, name, json_object_new_array());
    return record_get(record, name);
}

static void put_launch(json_object *record, const struct capture *capture)
{
    record_put_triple(record, "grid", capture->shape.grid);
    record_put_triple(record, "block", capture->shape.block);
    record_put_triple(record, "cluster", capture->shape.cluster);
    record_put_integer(record, "shared", capture->shape.shared);
    record_put_flag(record, "cooperative", capture->shape.cooperative);
    record_put_integer(record, "max_dynamic_shared", capture->max_dynamic_shared);
    record_put_integer(record, "large_clusters", capture->large_clusters);
    record_put_integer(record, "shared_carveout", capture->shared_carveout);
    json_object *attributes = put_list(record, "attributes");
    for (unsigned i = 0; i < capture->attribute_count; i++) {
        const CUlaunchAttribute *attribute = &capture->attributes[i];
        json_object *item = json_object_new_object();
        record_put_integer(item, "id", attribute->id);
        put_bytes(item, "value", &attribute->value, sizeof attribute->value);
        record_append(attributes, item);
    }
}

static bool get_launch(struct capture *capture, json_object *record)
{
    record_triple(record, "grid", capture->shape.grid);
    record_triple(record, "block", capture->shape.block);
    record_triple(record, "cluster", capture->shape.cluster);
    capture->shape.shared = (uint32_t)record_integer(record, "shared");
    capture->shape.cooperative = record_flag(record, "cooperative");
    capture->max_dynamic_shared = (int)record_integer(record, "max_dynamic_shared");
    capture->large_clusters = (int)record_integer(record, "large_clusters");
    capture->shared_carveout = (int)record_integer(record, "shared_carveout");
    json_object *attributes = record_get(record, "attributes");
    if (record_length(attributes) > LAUNCH_MAX_ATTRIBUTES)
        return false;
    for (size_t i = 0; i < record_length(attributes); i++) {
        json_object *item = json_object_array_get_idx(attributes, i);
        CUlaunchAttribute *attribute = &capture->attributes[capture->attribute_count++];
        attribute->id = (CUlaunchAttributeID)record_integer(item, "id");
        if (!get_bytes(item, "value", &attribute->value, sizeof attribute->value))
            return false;
    }
    return true;
}

static void put_arguments(json_object *record, const struct capture *capture)
{
    json_object *parameters = put_list(record, "parameters");
    for (size_t i = 0; i < capture->layout.count; i++) {
        json_object *item = json_object_new_object();
        record_put_integer(item, "offset", (int64_t)capture->layout.offsets[i]);
        record_put_integer(item, "size", (int64_t)capture->layout.sizes[i]);
        record_append(parameters, item);
    }
    put_bytes(record, "arguments", capture->arguments, capture->layout.bytes);
}

static bool get_arguments(struct capture *capture, json_object *record)
{
    struct parameter_layout *layout = &capture->layout;
    json_object *parameters = record_get(record, "parameters");
    if (record_length(parameters) > SIGNATURE_MAX_PARAMETERS)
        return false;
    for (size_t i = 0; i < record_length(parameters); i++) {
        json_object *item = json_object_array_get_idx(parameters, i);
        layout->offsets[i] = (uint16_t)record_integer(item, "offset");
        layout->sizes[i] = (uint16_t)record_integer(item, "size");
        if (layout->offsets[i] < layout->bytes)
            return false;
        layout->bytes = layout->offsets[i] + layout->sizes[i];
        layout->count++;
    }
    capture->arguments = malloc(layout->bytes + 1);
    return capture->arguments && get_bytes(record, "arguments", capture->arguments, layout->bytes);
}

static void put_memory(json_object *record, const struct capture *capture)
{
    record_put_integer(record, "snapshot_bytes", (int64_t)capture->snapshot_bytes);
    json_object *buffers = put_list(record, "claims");
    for (size_t i = 0; i < capture->buffer_count; i++) {
        const struct buffer_range *buffer = &capture->buffers[i];
        json_object *item = json_object_new_object();
        record_put_hash(item, "pointer", buffer->pointer);
        record_put_hash(item, "address", buffer->address);
        record_put_integer(item, "size", (int64_t)buffer->size);
        record_put_integer(item, "field", buffer->field);
        record_put_flag(item, "writable", buffer->writable);
        record_append(buffers, item);
    }
    json_object *regions = put_list(record, "regions");
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        json_object *item = json_object_new_object();
        record_put_hash(item, "address", region->address);
        record_put_integer(item, "size", (int64_t)region->size);
        record_put_integer(item, "before", (int64_t)region->before);
        record_put_integer(item, "after", (int64_t)region->after);
        record_put_flag(item, "writable", region->writable);
        record_put_text(item, "variable", region->variable);
        record_append(regions, item);
    }
}

static bool get_region(struct region *region, json_object *item, uint64_t snapshot_bytes)
{
    const char *variable = record_text(item, "variable");
    *region = (struct region){
        .address = record_hash(item, "address"),
        .size = (uint64_t)record_integer(item, "size"),
        .before = (uint64_t)record_integer(item, "before"),
        .after = (uint64_t)record_integer(item, "after"),
        .writable = record_flag(item, "writable"),
        .variable = variable ? strdup(variable) : NULL,
    };
    return (!variable || region->variable) && region->size > 0 && region->size <= snapshot_bytes &&
           region->address <= UINT64_MAX - region->size &&
           region->before <= snapshot_bytes - region->size &&
           region->after <= snapshot_bytes - region->size;
}

const struct region *capture_find_region(const struct capture *capture, uint64_t address,
                                         uint64_t size)
{
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        if (!region->variable && size <= region->size &&
            address - region->address <= region->size - size)
            return region;
    }
    return NULL;
}

static bool is_copied(const struct capture *capture, const struct buffer_range *buffer)
{
    const struct region *region = capture_find_region(capture, buffer->address, buffer->size);
    return region && (region->writable || !buffer->writable);
}

/* The worker maps and copies by these numbers. */
static bool is_consistent(const struct capture *capture)
{
    uint64_t end = 0;
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        if (!region->variable && region->address < end)
            return false;
        end = region->variable ? UINT64_MAX : region->address + region->size;
    }
    for (size_t i = 0; i < capture->buffer_count; i++)
        if (!is_copied(capture, &capture->buffers[i]))
            return false;
    return capture->region_count > 0;
}

static bool get_memory(struct capture *capture, json_object *record)
{
    json_object *buffers = record_get(record, "claims");
    json_object *regions = record_get(record, "regions");
    capture->snapshot_bytes = (uint64_t)record_integer(record, "snapshot_bytes");
    capture->buffers = calloc(record_length(buffers) + 1, sizeof *capture->buffers);
    capture->regions = calloc(record_length(regions) + 1, sizeof *capture->regions);
    if (!capture->buffers || !capture->regions)
        return false;
    for (size_t i = 0; i < record_length(buffers); i++) {
        json_object *item = json_object_array_get_idx(buffers, i);
        capture->buffers[capture->buffer_count++] = (struct buffer_range){
            .pointer = record_hash(item, "pointer"),
            .address = record_hash(item, "address"),
            .size = (uint64_t)record_integer(item, "size"),
            .field = record_integer(item, "field"),
            .writable = record_flag(item, "writable"),
        };
    }
    for (size_t i = 0; i < record_length(regions); i++)
        if (!get_region(&capture->regions[capture->region_count++],
                        json_object_array_get_idx(regions, i), capture->snapshot_bytes))
            return false;
    return is_consistent(capture);
}

static void put_allocations(json_object *record, const struct capture *capture)
{
    json_object *allocations = put_list(record, "allocations");
    for (size_t i = 0; i < capture->allocation_count; i++) {
        json_object *item = json_object_new_object();
        record_put_hash(item, "start", capture->allocations[i].start);
        record_put_hash(item, "end", capture->allocations[i].end);
        record_append(allocations, item);
    }
}

static bool get_allocations(struct capture *capture, json_object *record)
{
    json_object *allocations = record_get(record, "allocations");
    capture->allocations = calloc(record_length(allocations) + 1, sizeof *capture->allocations);
    for (size_t i = 0; capture->allocations && i < record_length(allocations); i++) {
        json_object *item = json_object_array_get_idx(allocations, i);
        capture->allocations[capture->allocation_count++] =
            (struct range){record_hash(item, "start"), record_hash(item, "end")};
    }
    return capture->allocations != NULL;
}

json_object *capture_to_record(const struct capture *capture)
{
    json_object *record = json_object_new_object();
    record_put_integer(record, "format", CAPTURE_FORMAT);
    record_put_text(record, "symbol", capture->symbol);
    put_bytes(record, "gpu", &capture->gpu, sizeof capture->gpu);
    record_put_integer(record, "sms", capture->device.sms);
    record_put_integer(record, "cc", capture->device.cc);
    record_put_integer(record, "max_shared", capture->device.max_shared);
    record_put_time(record, "observed_us", capture->observed_us);
    put_launch(record, capture);
    put_arguments(record, capture);
    put_memory(record, capture);
    put_allocations(record, capture);
    return record;
}

int capture_from_record(struct capture *capture, json_object *record, struct error *error)
{
    *capture = (struct capture){
        .device = {record_integer(record, "sms"), record_integer(record, "cc"),
                   record_integer(record, "max_shared")},
        .observed_us = record_time(record, "observed_us"),
    };
    if (record_integer(record, "format") != CAPTURE_FORMAT)
        return error_set(error, "libktune.so and the ktune program are of different versions");
    capture->symbol = strdup(record_text_or(record, "symbol", ""));
    if (!capture->symbol || !get_bytes(record, "gpu", &capture->gpu, sizeof capture->gpu) ||
        !get_launch(capture, record) || !get_arguments(capture, record) ||
        !get_memory(capture, record) || !get_allocations(capture, record))
        return error_set(error, "the capture's manifest is damaged");
    return 0;
}

void capture_clear(struct capture *capture)
{
    for (size_t i = 0; i < capture->region_count; i++)
        free(capture->regions[i].variable);
    free(capture->regions);
    free(capture->allocations);
    free(capture->buffers);
    free(capture->arguments);
    free(capture->symbol);
    *capture = (struct capture){0};
}
