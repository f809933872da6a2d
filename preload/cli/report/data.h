/* What a report says, as the record that `ktune report --json` prints and docs/reports.md
 * describes. The text and the page are both written from it. */
#ifndef KTUNE_CLI_REPORT_DATA_H
#define KTUNE_CLI_REPORT_DATA_H

#include "preload/cache/listing.h"

#include <stdio.h>

json_object *findings_new(const struct cache_listing *listing, bool with_outdated);

/* "tiled X=8 Y=16": the label under that name, and the params. The caller frees it. */
char *findings_label(json_object *record, const char *name);

/* "2025-01-31 14:05", in local time. */
void findings_print_date(FILE *stream, json_object *entry);

/* "1234 us", "12.3 us", "1.23 us" */
void findings_print_time(FILE *stream, double microseconds, const char *unit);

static inline json_object *findings_at(json_object *list, size_t index)
{
    return json_object_array_get_idx(list, index);
}

/* `complete` lists every candidate, and all of what a compiler said. */
void findings_write_text(FILE *stream, json_object *findings, bool complete);
void findings_write_page(FILE *stream, json_object *findings);

#endif
