/* What `ktune run` says of its decisions when the application has ended. */
#ifndef KTUNE_CLI_RUN_SUMMARY_H
#define KTUNE_CLI_RUN_SUMMARY_H

#include "preload/common/record.h"

#include <stdio.h>

/* Takes the list of the journal's `tuned`, `cached` and `declined` events, in order. Prints the
 * totals and a line for each kernel, the greatest gain first. */
void summary_print(FILE *stream, json_object *events);

#endif
