/* The library's side of the journal; see journal_format.h. Without KTUNE_JOURNAL it is silent. */
#ifndef KTUNE_LIBRARY_EVENTS_JOURNAL_WRITER_H
#define KTUNE_LIBRARY_EVENTS_JOURNAL_WRITER_H

#include "preload/cache/decision_log.h"
#include "preload/cache/usage.h"
#include "preload/common/journal_format.h"

/* The rule and the detail may be null. */
void journal_event(const char *event, const char *rule, const char *detail);

/* Either a decision, which lends the event its winner and times, or the reason for a decline. */
void journal_decision(const char *event, struct decision_subject subject,
                      const struct decision *decision, const char *reason);

void journal_usage(const struct program_usage *usage);

/* Room for one launch, zeroed, which lasts as long as the process. Null if the disk is full. */
struct journal_sample *journal_sample_new(void);

/* Describes a group of launches, and releases the record. */
void journal_add_group(json_object *record);

#endif
