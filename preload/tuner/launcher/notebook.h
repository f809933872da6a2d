/* The command's side of the journal; see journal_format.h. */
#ifndef KTUNE_LAUNCHER_NOTEBOOK_H
#define KTUNE_LAUNCHER_NOTEBOOK_H

#include "policy/error.h"
#include "preload/common/record.h"

#include <stdio.h>

/* Starts as {0}. */
struct notebook {
    char *folder;
    FILE *events;
};

/* Makes the folder, and names it in the environment. */
int notebook_open(struct notebook *notebook, struct error *error);

/* Removes it with all that it holds. */
void notebook_close(struct notebook *notebook);

/* The next record of a JSON Lines file that may still be growing, or null. The caller releases it.
 */
json_object *notebook_next(FILE *file);

#endif
