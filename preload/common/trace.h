/* KTUNE_TRACE: one JSON object a line, appended whole, so that processes can share a file. */
#ifndef KTUNE_COMMON_TRACE_H
#define KTUNE_COMMON_TRACE_H

#include "preload/common/record.h"

/* A record with `event`, `pid` and `time_us`; or null, with no trace to write. */
json_object *trace_begin(const char *event);

/* Writes the record and releases it. */
void trace_end(json_object *record);

#endif
