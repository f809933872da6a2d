#include "preload/capture/capture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct record_member capture_members[] = {
    RECORD_MEMBER("sms", capture, device.sms, 0),
    RECORD_MEMBER("cc", capture, device.cc, 0),
    RECORD_MEMBER("max_shared", capture, device.max_shared, 0),
    RECORD_MEMBER("observed_us", capture, observed_us, 0),
    RECORD_MEMBER("max_dynamic_shared", capture, max_dynamic_shared, 0),
    RECORD_MEMBER("large_clusters", capture, large_clusters, 0),
    RECORD_MEMBER("shared_carveout", capture, shared_carveout, 0),
    RECORD_MEMBER("snapshot_bytes", capture, snapshot_bytes, 0),
    {0},
};

static const struct record_member buffer_members[] = {
    RECORD_MEMBER_AS(RECORD_HASH, "pointer", buffer_range, pointer, 0),
    RECORD_MEMBER_AS(RECORD_HASH, "address", buffer_range, address, 0),
    RECORD_MEMBER("size", buffer_range, size, 0),
    RECORD_MEMBER("field", buffer_range, field, 0),
    RECORD_MEMBER("writable", buffer_range, writable, 0),
    {0},
};

static const struct record_member region_members[] = {
    RECORD_MEMBER_AS(RECORD_HASH, "address", region, address, 0),
    RECORD_MEMBER("size", region, size, 0),
    RECORD_MEMBER("before", region, before, 0),
    RECORD_MEMBER("after", region, after, 0),
    RECORD_MEMBER("writable", region, writable, 0),
    RECORD_MEMBER_AS(RECORD_TEXT, "variable", region, variable, 0),
    RECORD_MEMBER("target", region, is_target, RECORD_OPTIONAL),
    {0},
};

static const struct record_member range_members[] = {
    RECORD_MEMBER_AS(RECORD_HASH, "start", range, start, 0),
    RECORD_MEMBER_AS(RECORD_HASH, "end", range, end, 0),
    {0},
};

static const struct record_member setting_members[] = {
    RECORD_MEMBER("id", setting, id, 0),
    RECORD_MEMBER("value", setting, value, 0),
    {0},
};

static void put_settings(json_object *record, const char *name, const struct settings *settings)
{
    record_write_list(record, name, setting_members, settings->items, sizeof *settings->items,
                      settings->count);
}

static bool get_settings(json_object *record, const char *name, struct settings *settings)
{
    return RECORD_READ_ARRAY(record, name, setting_members, settings->items, &settings->count);
}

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

static void put_attributes(json_object *record, const struct capture *capture)
{
    json_object *attributes = put_list(record, "attributes");
    for (unsigned i = 0; i < capture->attribute_count; i++) {
        const CUlaunchAttribute *attribute = &capture->attributes[i];
        json_object *item = json_object_new_object();
        record_put_integer(item, "id", attribute->id);
        put_bytes(item, "value", &attribute->value, sizeof attribute->value);
        record_append(attributes, item);
    }
}

static bool get_attributes(struct capture *capture, json_object *record)
{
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

const struct region *capture_find_region(const struct capture *capture, uint64_t address,
                                         uint64_t size)
{
    size_t ahead = 0; /* How many regions start at the address or before it. */
    for (size_t end = capture->region_count; ahead < end;) {
        size_t middle = (ahead + end) / 2;
        if (!capture->regions[middle].variable && capture->regions[middle].address <= address)
            ahead = middle + 1;
        else
            end = middle;
    }
    const struct region *region = ahead ? &capture->regions[ahead - 1] : NULL;
    return region && size <= region->size && address - region->address <= region->size - size
               ? region
               : NULL;
}

static bool is_copied(const struct capture *capture, const struct buffer_range *buffer)
{
    const struct region *region = capture_find_region(capture, buffer->address, buffer->size);
    return region && (region->writable || !buffer->writable);
}

static bool lies_in_snapshot(const struct region *region, uint64_t bytes)
{
    return region->size > 0 && region->size <= bytes &&
           region->address <= UINT64_MAX - region->size && region->before <= bytes - region->size &&
           region->after <= bytes - region->size;
}

/* The worker maps and copies by these numbers. */
static bool is_consistent(const struct capture *capture)
{
    uint64_t end = 0;
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        if ((!region->variable && region->address < end) ||
            !lies_in_snapshot(region, capture->snapshot_bytes))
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
    capture->buffers = record_read_list(record, "claims", buffer_members, sizeof *capture->buffers,
                                        &capture->buffer_count);
    capture->regions = record_read_list(record, "regions", region_members, sizeof *capture->regions,
                                        &capture->region_count);
    capture->allocations =
        record_read_list(record, "allocations", range_members, sizeof *capture->allocations,
                         &capture->allocation_count);
    bool whole = capture->buffers && capture->regions && capture->allocations;
    for (size_t i = 0; capture->regions && i < capture->region_count; i++) {
        char **variable = &capture->regions[i].variable;
        whole &= !*variable || (*variable = strdup(*variable));
    }
    return whole && is_consistent(capture);
}

json_object *capture_to_record(const struct capture *capture)
{
    json_object *record = json_object_new_object();
    record_put_integer(record, "format", CAPTURE_FORMAT);
    record_put_text(record, "symbol", capture->symbol);
    put_bytes(record, "gpu", &capture->gpu, sizeof capture->gpu);
    record_write(record, capture_members, capture, 0);
    record_write(record, record_shape, &capture->shape, 0);
    put_attributes(record, capture);
    put_settings(record, "function_attributes", &capture->function_attributes);
    put_settings(record, "limits", &capture->limits);
    put_settings(record, "jit_options", &capture->jit_options);
    put_arguments(record, capture);
    record_put_text(record, "targets_left_out", capture->targets_left_out);
    if (capture->has_subkey)
        record_put(record, "subkey", subkey_write(&capture->subkey));
    record_write_list(record, "claims", buffer_members, capture->buffers, sizeof *capture->buffers,
                      capture->buffer_count);
    record_write_list(record, "regions", region_members, capture->regions, sizeof *capture->regions,
                      capture->region_count);
    record_write_list(record, "allocations", range_members, capture->allocations,
                      sizeof *capture->allocations, capture->allocation_count);
    return record;
}

int capture_from_record(struct capture *capture, json_object *record, struct error *error)
{
    *capture = (struct capture){0};
    record_read(record, capture_members, capture);
    record_read(record, record_shape, &capture->shape);
    if (record_integer(record, "format") != CAPTURE_FORMAT)
        return error_set(error, "libktune.so and the ktune program are of different versions");
    capture->symbol = strdup(record_text_or(record, "symbol", ""));
    const char *left_out = record_text(record, "targets_left_out");
    capture->targets_left_out = left_out ? strdup(left_out) : NULL;
    capture->has_subkey = record_get(record, "subkey");
    if (!capture->symbol || !get_bytes(record, "gpu", &capture->gpu, sizeof capture->gpu) ||
        !get_attributes(capture, record) || !get_arguments(capture, record) ||
        !get_settings(record, "function_attributes", &capture->function_attributes) ||
        !get_settings(record, "limits", &capture->limits) ||
        !get_settings(record, "jit_options", &capture->jit_options) ||
        !get_memory(capture, record) ||
        !subkey_read(&capture->subkey, record_get(record, "subkey"), &capture->layout))
        return error_set(error, "the capture's manifest is damaged");
    return 0;
}

void capture_clear_memory(struct capture *capture)
{
    for (size_t i = 0; i < capture->region_count; i++)
        free(capture->regions[i].variable);
    free(capture->regions);
    free(capture->allocations);
    free(capture->buffers);
    capture->regions = NULL;
    capture->allocations = NULL;
    capture->buffers = NULL;
    capture->region_count = capture->allocation_count = capture->buffer_count = 0;
    capture->snapshot_bytes = 0;
}

void capture_clear(struct capture *capture)
{
    capture_clear_memory(capture);
    free(capture->targets_left_out);
    free(capture->arguments);
    free(capture->symbol);
    *capture = (struct capture){0};
}
