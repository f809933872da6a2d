/* What `ktune run` says of its decisions and their gains when the application has ended. */
#ifndef KTUNE_CLI_RUN_SUMMARY_H
#define KTUNE_CLI_RUN_SUMMARY_H

#include "preload/common/record.h"

#include <stdio.h>

/* Takes the list of the journal's `tuned`, `cached`, `declined`, `withdrawn` and `usage` events, in
 * order. Prints the totals and a line for each kernel. False if there was nothing to print. */
bool summary_print(FILE *stream, json_object *events);

#endif
