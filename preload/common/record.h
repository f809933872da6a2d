/* JSON objects, built and read without a check at every step. A null record, as a failed
 * allocation leaves, takes nothing and has nothing. */
#ifndef KTUNE_COMMON_RECORD_H
#define KTUNE_COMMON_RECORD_H

#include "policy/base/text.h"

#include <json-c/json.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Both take the value over. */
void record_put(json_object *record, const char *name, json_object *value);
void record_append(json_object *list, json_object *value);

/* A null text is left out. */
void record_put_text(json_object *record, const char *name, const char *text);
json_object *record_new_texts(const struct text_list *texts);
void record_put_integer(json_object *record, const char *name, int64_t value);
void record_put_flag(json_object *record, const char *name, bool value);
void record_put_hash(json_object *record, const char *name, uint64_t hash);

/* Times have three decimals. */
void record_put_time(json_object *record, const char *name, double time);
json_object *record_new_time(double time);

/* Those digits, which no locale changes. Returned by value, to be used within the expression. */
struct spelled_time {
    char text[32];
};
struct spelled_time record_spell_time(double time);

/* Shares the named member of another record, if it is there. */
void record_share(json_object *record, const char *name, json_object *from);

/* What is missing or of another type reads as null, 0 or false. */
json_object *record_get(json_object *record, const char *name);
const char *record_text(json_object *record, const char *name);
const char *record_text_or(json_object *record, const char *name, const char *fallback);
void record_texts(json_object *list, struct text_list *texts);
int64_t record_integer(json_object *record, const char *name);
bool record_flag(json_object *record, const char *name);
uint64_t record_hash(json_object *record, const char *name);
double record_time(json_object *record, const char *name);

size_t record_length(json_object *list);

/* On one line, in valid UTF-8 without control characters. The record owns the text. */
const char *record_print(json_object *record);

/* With the strings' bytes as they are, for checksums. */
const char *record_print_raw(json_object *record);

/* Null unless the text is one whole JSON object. */
json_object *record_parse(const char *text);

/* A table of a struct's members is both its reader and its writer. It ends with {0}. */
struct record_member {
    const char *name;
    enum {
        RECORD_TEXT,
        RECORD_FLAG,
        RECORD_INT,
        RECORD_INTEGER, /* Any other, of up to 64 bits. */
        RECORD_HASH,
        RECORD_TIME,
        RECORD_TRIPLE,
        RECORD_OBJECT,
    } type;
    unsigned parts; /* It is written with any of these parts of the struct; with 0, always. */
    size_t offset;
    size_t size;
};

/* Among a member's parts: it is left out while it is zero. */
#define RECORD_OPTIONAL (1U << 15)

#define RECORD_MEMBER_AS(type, name, holder, member, parts)                                        \
    {                                                                                              \
        name, type, parts, offsetof(struct holder, member), sizeof(((struct holder *)0)->member)   \
    }
#define RECORD_MEMBER(name, holder, member, parts)                                                 \
    RECORD_MEMBER_AS(_Generic(((struct holder *)0)->member, const char *: RECORD_TEXT, bool: RECORD_FLAG, int: RECORD_INT, double: RECORD_TIME, uint32_t *: RECORD_TRIPLE, json_object *: RECORD_OBJECT, default: RECORD_INTEGER), name, holder, member, parts)

/* Gives the record. */
json_object *record_write(json_object *record, const struct record_member *members,
                          const void *holder, unsigned parts);

/* The struct's texts and objects stay the record's. */
void record_read(json_object *record, const struct record_member *members, void *holder);

/* The same for an array, which is a list under that name. The caller frees the one that is read. */
void record_write_list(json_object *record, const char *name, const struct record_member *members,
                       const void *items, size_t size, size_t count);
void *record_read_list(json_object *record, const char *name, const struct record_member *members,
                       size_t size, size_t *count);

/* Reads into an array that is there already. False if the list is too long for it. */
#define RECORD_READ_ARRAY(record, name, members, array, count)                                     \
    record_read_array(record, name, members, array, sizeof *(array), COUNT_OF(array), count)
bool record_read_array(json_object *record, const char *name, const struct record_member *members,
                       void *items, size_t size, size_t most, size_t *count);

/* Of struct shape. */
extern const struct record_member record_shape[];

#endif
