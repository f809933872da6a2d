#include "preload/cuda/recompiled_code.h"

#include "policy/base/hash.h"

const struct record_member argument_field_members[] = {
    RECORD_MEMBER("parameter", argument_field, parameter, 0),
    RECORD_MEMBER("offset", argument_field, offset, RECORD_OPTIONAL),
    RECORD_MEMBER("size", argument_field, size, 0),
    {0},
};

const struct record_member pointer_guard_members[] = {
    RECORD_MEMBER("parameter", pointer_guard, field.parameter, 0),
    RECORD_MEMBER("offset", pointer_guard, field.offset, RECORD_OPTIONAL),
    RECORD_MEMBER("size", pointer_guard, field.size, 0),
    RECORD_MEMBER("group", pointer_guard, group, 0),
    {0},
};

static const struct record_member value_guard_members[] = {
    RECORD_MEMBER("parameter", value_guard, field.parameter, 0),
    RECORD_MEMBER("offset", value_guard, field.offset, RECORD_OPTIONAL),
    RECORD_MEMBER("size", value_guard, field.size, 0),
    RECORD_MEMBER_AS(RECORD_HASH, "mask", value_guard, mask, 0),
    RECORD_MEMBER_AS(RECORD_HASH, "value", value_guard, value, 0),
    {0},
};

static const struct record_member members[] = {
    RECORD_MEMBER("plan", recompiled_code, plan, 0),
    RECORD_MEMBER("original_block", recompiled_code, launch.original_block, 0),
    RECORD_MEMBER("least_grid", recompiled_code, launch.least_grid, 0),
    RECORD_MEMBER("most_grid", recompiled_code, launch.most_grid, 0),
    RECORD_MEMBER("block", recompiled_code, launch.block, 0),
    RECORD_MEMBER("tile", recompiled_code, launch.tile, 0),
    RECORD_MEMBER("overlaps", recompiled_code, launch.overlaps, RECORD_OPTIONAL),
    RECORD_MEMBER("parameter_count", recompiled_code, launch.parameter_count, 0),
    RECORD_MEMBER("takes_grid", recompiled_code, launch.takes_grid, 0),
    RECORD_MEMBER("variables", recompiled_code, variables, 0),
    RECORD_MEMBER("image_offset", recompiled_code, image_offset, 0),
    RECORD_MEMBER("image_size", recompiled_code, image_size, 0),
    RECORD_MEMBER("source_offset", recompiled_code, source_offset, 0),
    RECORD_MEMBER("source_size", recompiled_code, source_size, 0),
    {0},
};

static uint64_t hash_guard(uint64_t hash, struct argument_field field, uint64_t first,
                           uint64_t second)
{
    uint64_t facts[] = {field.parameter, field.offset, field.size, first, second};
    return hash_bytes(hash, facts, sizeof facts);
}

static uint64_t hash_guards(const struct recompiled *launch)
{
    uint64_t hash = hash_bytes(1, launch->least_grid, sizeof launch->least_grid);
    for (size_t i = 0; i < launch->value_count; i++)
        hash = hash_guard(hash, launch->values[i].field, launch->values[i].mask,
                          launch->values[i].value);
    for (size_t i = 0; i < launch->pointer_count; i++)
        hash = hash_guard(hash, launch->pointers[i].field, launch->pointers[i].group, 0);
    for (size_t i = 0; i < launch->base_count; i++)
        hash = hash_guard(hash, launch->bases[i], 0, 0);
    return hash;
}

json_object *recompiled_code_write(const struct recompiled_code *code)
{
    const struct recompiled *launch = &code->launch;
    json_object *record = record_write(json_object_new_object(), members, code, 0);
    record_write_list(record, "values", value_guard_members, launch->values, sizeof *launch->values,
                      launch->value_count);
    record_write_list(record, "pointers", pointer_guard_members, launch->pointers,
                      sizeof *launch->pointers, launch->pointer_count);
    record_write_list(record, "bases", argument_field_members, launch->bases, sizeof *launch->bases,
                      launch->base_count);
    /* A record that lacks a guard for want of memory must not pass for a whole one. */
    record_put_hash(record, "guards", hash_guards(launch));
    return record;
}

static bool lies_within(uint64_t offset, uint64_t size, uint64_t whole)
{
    return size <= whole && offset <= whole - size;
}

bool recompiled_code_read(struct recompiled_code *code, json_object *record, size_t blob_size)
{
    struct recompiled *launch = &code->launch;
    *code = (struct recompiled_code){0};
    record_read(record, members, code);
    launch->variable_count = record_length(code->variables);
    return RECORD_READ_ARRAY(record, "values", value_guard_members, launch->values,
                             &launch->value_count) &&
           RECORD_READ_ARRAY(record, "pointers", pointer_guard_members, launch->pointers,
                             &launch->pointer_count) &&
           RECORD_READ_ARRAY(record, "bases", argument_field_members, launch->bases,
                             &launch->base_count) &&
           record_hash(record, "guards") == hash_guards(launch) &&
           launch->variable_count <= RECOMPILED_MAX_VARIABLES && launch->tile[0] &&
           launch->tile[1] && launch->tile[2] &&
           lies_within(code->image_offset, code->image_size, blob_size) &&
           lies_within(code->source_offset, code->source_size, blob_size);
}

bool argument_field_fits(struct argument_field field, const struct parameter_layout *layout)
{
    return field.parameter < layout->count &&
           (field.size == 1 || field.size == 2 || field.size == 4 || field.size == 8) &&
           lies_within(field.offset, field.size, layout->sizes[field.parameter]);
}

bool recompiled_code_fits(const struct recompiled_code *code, const struct parameter_layout *layout)
{
    const struct recompiled *launch = &code->launch;
    bool fits = launch->parameter_count == layout->count &&
                recompiled_argument_count(launch) <= SIGNATURE_MAX_PARAMETERS;
    for (size_t i = 0; i < launch->value_count; i++)
        fits &= argument_field_fits(launch->values[i].field, layout);
    for (size_t i = 0; i < launch->base_count; i++)
        fits &= argument_field_fits(launch->bases[i], layout);
    return fits;
}
