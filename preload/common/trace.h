/* KTUNE_TRACE: one JSON object a line, appended whole, so that processes can share a file. */
#ifndef KTUNE_COMMON_TRACE_H
#define KTUNE_COMMON_TRACE_H

#include "preload/common/record.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool trace_is_on(void);
int64_t trace_time_us(void);

/* A record with `event`, `pid` and `time_us`; or null, with no trace to write. */
json_object *trace_begin(const char *event);

/* Where lines may be waiting elsewhere, this writes them. */
extern void (*_Atomic trace_catch_up)(void);

/* Writes the record after those lines, and releases it. */
void trace_end(json_object *record);

/* Appends whole lines. */
void trace_write(const char *lines, size_t size);

/* The open file, which stays this module's. If it cannot be opened, -1 and the trace is given up.
 */
int trace_descriptor(void);

/* Ends the trace, with one warning that names that errno value. */
void trace_give_up(int cause);

#endif
