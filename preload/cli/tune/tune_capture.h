/* Tunes one capture, keeps the decision, and tells the user what came of it. */
#ifndef KTUNE_CLI_TUNE_TUNE_CAPTURE_H
#define KTUNE_CLI_TUNE_TUNE_CAPTURE_H

#include "preload/cli/tune/open_capture.h"

/* Takes out of this process's environment what would intercept trials or spoil their times. */
void tune_clean_environment(void);

/* When this returns the supervisor has ended. */
int ask_supervisor(const struct opened_capture *opened, struct message *decision,
                   struct error *error);

/* False unless the key ends up with a decision that leaves nothing to mend. With `again`, one that
 * is in the cache does not count. */
bool tune_capture(const char *path, struct capture_policy *policy, bool again);

#endif
