#include "preload/common/record.h"

#include "policy/base/hash.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void record_put(json_object *record, const char *name, json_object *value)
{
    if (!record || !value || json_object_object_add(record, name, value) < 0)
        json_object_put(value);
}

void record_append(json_object *list, json_object *value)
{
    if (!list || !value || json_object_array_add(list, value) < 0)
        json_object_put(value);
}

void record_put_text(json_object *record, const char *name, const char *text)
{
    if (text)
        record_put(record, name, json_object_new_string(text));
}

void record_put_integer(json_object *record, const char *name, int64_t value)
{
    record_put(record, name, json_object_new_int64(value));
}

void record_put_flag(json_object *record, const char *name, bool value)
{
    record_put(record, name, json_object_new_boolean(value));
}

void record_put_hash(json_object *record, const char *name, uint64_t hash)
{
    char digits[17];
    snprintf(digits, sizeof digits, HASH_FORMAT, hash);
    record_put_text(record, name, digits);
}

void record_put_triple(json_object *record, const char *name, const uint32_t values[3])
{
    json_object *list = json_object_new_array_ext(3);
    for (int i = 0; i < 3; i++)
        record_append(list, json_object_new_int64(values[i]));
    record_put(record, name, list);
}

json_object *record_new_time(double time)
{
    char digits[32];
    long long thousandths = llround(fmin(fmax(time, 0), 1e15) * 1000);
    snprintf(digits, sizeof digits, "%lld.%03lld", thousandths / 1000, thousandths % 1000);
    return json_object_new_double_s((double)thousandths / 1000, digits);
}

void record_put_time(json_object *record, const char *name, double time)
{
    record_put(record, name, record_new_time(time));
}

void record_share(json_object *record, const char *name, json_object *from)
{
    record_put(record, name, json_object_get(record_get(from, name)));
}

json_object *record_get(json_object *record, const char *name)
{
    json_object *value = NULL;
    json_object_object_get_ex(record, name, &value);
    return value;
}

static json_object *get_typed(json_object *record, const char *name, json_type type)
{
    json_object *value = record_get(record, name);
    return json_object_is_type(value, type) ? value : NULL;
}

const char *record_text(json_object *record, const char *name)
{
    return json_object_get_string(get_typed(record, name, json_type_string));
}

const char *record_text_or(json_object *record, const char *name, const char *fallback)
{
    const char *text = record_text(record, name);
    return text ? text : fallback;
}

int64_t record_integer(json_object *record, const char *name)
{
    return json_object_get_int64(get_typed(record, name, json_type_int));
}

bool record_flag(json_object *record, const char *name)
{
    return json_object_get_boolean(get_typed(record, name, json_type_boolean));
}

uint64_t record_hash(json_object *record, const char *name)
{
    return strtoull(record_text_or(record, name, ""), NULL, 16);
}

double record_time(json_object *record, const char *name)
{
    return json_object_get_double(get_typed(record, name, json_type_double));
}

void record_triple(json_object *record, const char *name, uint32_t values[3])
{
    json_object *list = record_get(record, name);
    for (size_t i = 0; i < 3; i++)
        values[i] = i < record_length(list)
                        ? (uint32_t)json_object_get_int64(json_object_array_get_idx(list, i))
                        : 0;
}

size_t record_length(json_object *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

const char *record_print(json_object *record)
{
    int plainly = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
    return record ? json_object_to_json_string_ext(record, plainly) : NULL;
}

json_object *record_parse(const char *text)
{
    json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return NULL;
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *record = json_tokener_parse_ex(tokener, text, -1);
    json_tokener_free(tokener);
    if (json_object_is_type(record, json_type_object))
        return record;
    json_object_put(record);
    return NULL;
}
