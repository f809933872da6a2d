/* JSON objects, built and read without a check at every step. A null record, as a failed
 * allocation leaves, takes nothing and has nothing. */
#ifndef KTUNE_COMMON_RECORD_H
#define KTUNE_COMMON_RECORD_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Both take the value over. */
void record_put(json_object *record, const char *name, json_object *value);
void record_append(json_object *list, json_object *value);

/* A null text is left out. */
void record_put_text(json_object *record, const char *name, const char *text);
void record_put_integer(json_object *record, const char *name, int64_t value);
void record_put_flag(json_object *record, const char *name, bool value);
void record_put_hash(json_object *record, const char *name, uint64_t hash);
void record_put_triple(json_object *record, const char *name, const uint32_t values[3]);
/* Times have three decimals. */
void record_put_time(json_object *record, const char *name, double time);
json_object *record_new_time(double time);

/* Shares the named member of another record, if it is there. */
void record_share(json_object *record, const char *name, json_object *from);

/* What is missing or of another type reads as null, 0 or false. */
json_object *record_get(json_object *record, const char *name);
const char *record_text(json_object *record, const char *name);
const char *record_text_or(json_object *record, const char *name, const char *fallback);
int64_t record_integer(json_object *record, const char *name);
bool record_flag(json_object *record, const char *name);
uint64_t record_hash(json_object *record, const char *name);
double record_time(json_object *record, const char *name);
void record_triple(json_object *record, const char *name, uint32_t values[3]);
size_t record_length(json_object *list);

/* On one line. The record owns the text. */
const char *record_print(json_object *record);

/* Null unless the text is one whole JSON object. */
json_object *record_parse(const char *text);

#endif
