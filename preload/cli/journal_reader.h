/* The command's side of the journal; see journal_format.h. */
#ifndef KTUNE_CLI_JOURNAL_READER_H
#define KTUNE_CLI_JOURNAL_READER_H

#include "policy/base/error.h"
#include "preload/common/record.h"

#include <stdio.h>

/* Starts as {0}. */
struct journal_reader {
    char *folder;
    FILE *events;
};

/* Makes the folder, and names it in the environment. */
int journal_reader_open(struct journal_reader *journal, struct error *error);

/* Removes it with all that it holds. */
void journal_reader_close(struct journal_reader *journal);

/* Fails if one of the application's processes could not write all that it had to tell. */
int journal_reader_check(const struct journal_reader *journal, struct error *error);

/* The next record of a JSON Lines file that may still be growing, or null. The caller releases it.
 */
json_object *journal_read_record(FILE *file);

#endif
