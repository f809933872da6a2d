#include "preload/common/record.h"

#include "policy/base/chars.h"
#include "policy/base/hash.h"
#include "policy/scope.h"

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

json_object *record_new_texts(const struct text_list *texts)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < texts->count; i++)
        record_append(list, json_object_new_string(texts->items[i]));
    return list;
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

static json_object *new_triple(const uint32_t values[3])
{
    json_object *list = json_object_new_array_ext(3);
    for (int i = 0; i < 3; i++)
        record_append(list, json_object_new_int64(values[i]));
    return list;
}

struct spelled_time record_spell_time(double time)
{
    struct spelled_time spelled;
    long long thousandths = llround(fmin(fmax(time, 0), 1e15) * 1000);
    snprintf(spelled.text, sizeof spelled.text, "%lld.%03lld", thousandths / 1000,
             thousandths % 1000);
    return spelled;
}

json_object *record_new_time(double time)
{
    return json_object_new_double_s(time, record_spell_time(time).text);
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

void record_texts(json_object *list, struct text_list *texts)
{
    for (size_t i = 0; i < record_length(list); i++) {
        const char *text = json_object_get_string(json_object_array_get_idx(list, i));
        text_list_add(texts, text ? strdup(text) : NULL);
    }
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

static void read_triple(json_object *list, uint32_t values[3])
{
    for (size_t i = 0; i < 3 && i < record_length(list); i++)
        values[i] = (uint32_t)json_object_get_int64(json_object_array_get_idx(list, i));
}

size_t record_length(json_object *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

const char *record_print_raw(json_object *record)
{
    int plainly = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
    return record ? json_object_to_json_string_ext(record, plainly) : NULL;
}

/* A byte that is not valid UTF-8 is written as the escape of a private-use character, \uef80 to
 * \uefff. Such a character itself is never escaped, so reading gives the very bytes back. */
#define BYTE_ESCAPE "\\uef"

static size_t plain_length(const char *text)
{
    size_t length = 0;
    while (text[length] && chars_utf8_length(text + length) && !chars_control_length(text + length))
        length += chars_utf8_length(text + length);
    return length;
}

static char *escape_bytes(const char *text)
{
    struct text_builder escaped = {0};
    for (size_t length; *text; text += length) {
        if ((length = plain_length(text)))
            text_append(&escaped, text, length);
        else if ((length = chars_control_length(text)))
            text_append_format(&escaped, "\\u%04x", chars_code_point(text, length));
        else
            text_append_format(&escaped, BYTE_ESCAPE "%02x", (unsigned char)*text++);
    }
    return text_finish(&escaped);
}

static char *restore_bytes(const char *text)
{
    char *restored = strdup(text);
    for (char *end = restored; end; end++) {
        const char *digits = text_after(text, BYTE_ESCAPE);
        if (digits && chars_is_one_of(digits[0], "89abcdef") &&
            chars_is_one_of(digits[1], "0123456789abcdef")) {
            *end = (char)strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16);
            text = digits + 2;
            continue;
        }
        if (text_after(text, "\\\\"))
            *end++ = *text++;
        if (!(*end = *text++))
            break;
    }
    return restored;
}

const char *record_print(json_object *record)
{
    const char *text = record_print_raw(record);
    if (!text || !text[plain_length(text)])
        return text;
    char *escaped = escape_bytes(text);
    json_object_set_userdata(record, escaped, json_object_free_userdata);
    return escaped;
}

static json_object *parse_raw(const char *text)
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

json_object *record_parse(const char *text)
{
    if (!strstr(text, BYTE_ESCAPE))
        return parse_raw(text);
    char *restored = restore_bytes(text);
    json_object *record = restored ? parse_raw(restored) : NULL;
    free(restored);
    return record;
}

union member_value {
    const char *text;
    bool flag;
    int number;
    int64_t integer; /* A shorter one is its first bytes, as on all of CUDA's hosts. */
    double time;
    uint32_t triple[3];
    json_object *object;
};

static void write_member(json_object *record, const struct record_member *member,
                         union member_value value)
{
    if (member->type == RECORD_TEXT)
        record_put_text(record, member->name, value.text);
    else if (member->type == RECORD_FLAG)
        record_put_flag(record, member->name, value.flag);
    else if (member->type == RECORD_HASH)
        record_put_hash(record, member->name, (uint64_t)value.integer);
    else if (member->type == RECORD_TIME)
        record_put_time(record, member->name, value.time);
    else if (member->type == RECORD_TRIPLE)
        record_put(record, member->name, new_triple(value.triple));
    else if (member->type == RECORD_OBJECT)
        record_put(record, member->name, json_object_get(value.object));
    else
        record_put_integer(record, member->name,
                           member->type == RECORD_INT ? value.number : value.integer);
}

json_object *record_write(json_object *record, const struct record_member *members,
                          const void *holder, unsigned parts)
{
    for (const struct record_member *member = members; member->name; member++) {
        union member_value value = {0};
        memcpy(&value, (const char *)holder + member->offset, member->size);
        unsigned needed = member->parts & ~RECORD_OPTIONAL;
        if ((!needed || needed & parts) && (value.integer || needed == member->parts))
            write_member(record, member, value);
    }
    return record;
}

void record_read(json_object *record, const struct record_member *members, void *holder)
{
    for (const struct record_member *member = members; member->name; member++) {
        union member_value value = {.triple = {0}};
        if (member->type == RECORD_TEXT)
            value.text = record_text(record, member->name);
        else if (member->type == RECORD_FLAG)
            value.flag = record_flag(record, member->name);
        else if (member->type == RECORD_HASH)
            value.integer = (int64_t)record_hash(record, member->name);
        else if (member->type == RECORD_TIME)
            value.time = record_time(record, member->name);
        else if (member->type == RECORD_TRIPLE)
            read_triple(record_get(record, member->name), value.triple);
        else if (member->type == RECORD_OBJECT)
            value.object = record_get(record, member->name);
        else
            value.integer = record_integer(record, member->name);
        memcpy((char *)holder + member->offset, &value, member->size);
    }
}

void record_write_list(json_object *record, const char *name, const struct record_member *members,
                       const void *items, size_t size, size_t count)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        record_append(list, record_write(json_object_new_object(), members,
                                         (const char *)items + i * size, 0));
    record_put(record, name, list);
}

bool record_read_array(json_object *record, const char *name, const struct record_member *members,
                       void *items, size_t size, size_t most, size_t *count)
{
    json_object *list = record_get(record, name);
    *count = record_length(list) <= most ? record_length(list) : 0;
    for (size_t i = 0; i < *count; i++)
        record_read(json_object_array_get_idx(list, i), members, (char *)items + i * size);
    return *count == record_length(list);
}

void *record_read_list(json_object *record, const char *name, const struct record_member *members,
                       size_t size, size_t *count)
{
    size_t length = record_length(record_get(record, name));
    void *items = calloc(length + 1, size);
    *count = 0;
    if (items)
        record_read_array(record, name, members, items, size, length, count);
    return items;
}

const struct record_member record_shape[] = {
    RECORD_MEMBER("grid", shape, grid, 0),
    RECORD_MEMBER("block", shape, block, 0),
    RECORD_MEMBER("cluster", shape, cluster, 0),
    RECORD_MEMBER("shared", shape, shared, 0),
    RECORD_MEMBER("cooperative", shape, cooperative, 0),
    {0},
};
