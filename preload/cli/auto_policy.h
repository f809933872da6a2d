/* The shipped policy that `ktune run` uses where it finds no other. */
#ifndef KTUNE_CLI_AUTO_POLICY_H
#define KTUNE_CLI_AUTO_POLICY_H

#include "preload/cache/cache_entry.h"

#define AUTO_POLICY "auto"
#define AUTO_RULE "auto" /* Its last rule, which all kernels share. */

/* What names it in a list of policies, or null where the installation lacks it. The caller frees
 * it. */
char *auto_policy_find(void);

/* Whether the user means this entry by that word: it is its rule's name or, under the shared rule,
 * a name of its kernel. */
bool auto_policy_is_meant(const struct cache_entry *entry, const char *word);

#endif
