#include "preload/capture/subkey.h"

#include "preload/cuda/recompiled_code.h"

#include <stdlib.h>

void subkey_group(struct subkey *subkey, const struct parameter_layout *layout,
                  void *const *arguments, allocation_namer *namer, void *argument)
{
    uint64_t names[RECOMPILED_MAX_POINTERS];
    size_t group_count = 0;
    subkey->pointer_count = 0;
    for (size_t i = 0; i < layout->count; i++) {
        size_t start = round_up(layout->offsets[i], sizeof *names) - layout->offsets[i];
        for (size_t at = start; at + sizeof *names <= layout->sizes[i] &&
                                subkey->pointer_count < RECOMPILED_MAX_POINTERS;
             at += sizeof *names) {
            struct argument_field field = {(uint16_t)i, (uint16_t)at, sizeof *names};
            uint64_t address = recompiled_field_value(arguments, field);
            names[group_count] = address ? namer(argument, address) : 0;
            if (!names[group_count])
                continue;
            uint8_t group = 0;
            while (names[group] != names[group_count])
                group++;
            group_count += group == group_count;
            subkey->pointers[subkey->pointer_count++] = (struct pointer_guard){field, group};
        }
    }
}

static bool is_same_field(struct argument_field one, struct argument_field other)
{
    return one.parameter == other.parameter && one.offset == other.offset && one.size == other.size;
}

int subkey_find_group(const struct subkey *subkey, struct argument_field field)
{
    for (size_t i = 0; i < subkey->pointer_count; i++)
        if (is_same_field(subkey->pointers[i].field, field))
            return subkey->pointers[i].group;
    return -1;
}

bool subkey_implies(const struct subkey *subkey, const struct recompiled *recompiled)
{
    const struct pointer_guard *guards = recompiled->pointers;
    int groups[RECOMPILED_MAX_POINTERS];
    for (size_t i = 0; i < recompiled->pointer_count; i++) {
        groups[i] = subkey_find_group(subkey, guards[i].field);
        if (groups[i] < 0)
            return false;
        for (size_t j = 0; j < i; j++)
            if ((groups[i] == groups[j]) != (guards[i].group == guards[j].group))
                return false;
    }
    return true;
}

static bool add_change(struct subkey *subkey, struct argument_field field)
{
    for (size_t i = 0; i < subkey->changing_count; i++)
        if (is_same_field(subkey->changing[i], field))
            return false;
    if (subkey->changing_count == RECOMPILED_MAX_VALUES)
        return false;
    subkey->changing[subkey->changing_count++] = field;
    return true;
}

bool subkey_add_changes(struct subkey *subkey, const struct recompiled *recompiled,
                        const struct scope *scope)
{
    bool grew = false;
    for (size_t i = 0; i < recompiled->value_count; i++) {
        const struct value_guard *guard = &recompiled->values[i];
        if ((recompiled_field_value(scope->arguments, guard->field) & guard->mask) != guard->value)
            grew |= add_change(subkey, guard->field);
    }
    for (size_t i = 0; i < 3 && !subkey->grid_changes; i++) {
        uint32_t blocks = scope->shape->grid[i];
        subkey->grid_changes =
            blocks < recompiled->least_grid[i] || blocks > recompiled->most_grid[i];
        grew |= subkey->grid_changes;
    }
    return grew;
}

bool subkey_equals(const struct subkey *one, const struct subkey *other)
{
    bool equal = one->pointer_count == other->pointer_count &&
                 one->changing_count == other->changing_count &&
                 one->grid_changes == other->grid_changes;
    for (size_t i = 0; equal && i < one->pointer_count; i++)
        equal = subkey_find_group(other, one->pointers[i].field) == one->pointers[i].group;
    for (size_t i = 0; equal && i < one->changing_count; i++)
        equal = is_same_field(one->changing[i], other->changing[i]);
    return equal;
}

static void describe_field(struct text_builder *text, const char *lead, struct argument_field field)
{
    text_append_format(text, "%s%u", lead, field.parameter);
    if (field.offset)
        text_append_format(text, "+%u", field.offset);
}

char *subkey_text(char *key, const struct subkey *subkey)
{
    struct text_builder text = {.failed = !key};
    text_append_format(&text, "%s", text_or_empty(key));
    free(key);
    for (size_t group = 0; group < subkey->pointer_count; group++) {
        const char *lead = group ? "," : " pointers=";
        for (size_t i = 0; i < subkey->pointer_count; i++) {
            if (subkey->pointers[i].group == group) {
                describe_field(&text, lead, subkey->pointers[i].field);
                lead = "&";
            }
        }
    }
    for (size_t i = 0; i < subkey->changing_count; i++)
        describe_field(&text, i ? "," : SUBKEY_CHANGING, subkey->changing[i]);
    if (subkey->grid_changes)
        text_append_format(&text, "%sgrid", subkey->changing_count ? "," : SUBKEY_CHANGING);
    return text_finish(&text);
}

json_object *subkey_write(const struct subkey *subkey)
{
    json_object *record = json_object_new_object();
    record_write_list(record, "pointers", pointer_guard_members, subkey->pointers,
                      sizeof *subkey->pointers, subkey->pointer_count);
    record_write_list(record, "changing", argument_field_members, subkey->changing,
                      sizeof *subkey->changing, subkey->changing_count);
    record_put_flag(record, "grid_changes", subkey->grid_changes);
    return record;
}

bool subkey_read(struct subkey *subkey, json_object *record, const struct parameter_layout *layout)
{
    subkey->grid_changes = record_flag(record, "grid_changes");
    bool whole = RECORD_READ_ARRAY(record, "pointers", pointer_guard_members, subkey->pointers,
                                   &subkey->pointer_count) &&
                 RECORD_READ_ARRAY(record, "changing", argument_field_members, subkey->changing,
                                   &subkey->changing_count);
    for (size_t i = 0; whole && i < subkey->pointer_count; i++)
        whole = argument_field_fits(subkey->pointers[i].field, layout);
    return whole;
}
