/* Tells at exit which of the user's own rules have matched no kernel. */
#ifndef KTUNE_LIBRARY_OBJECTS_UNUSED_RULES_H
#define KTUNE_LIBRARY_OBJECTS_UNUSED_RULES_H

#include "policy/match.h"

/* Until this is called the others do nothing. */
void unused_rules_start(const struct policy *policy);

/* The rule has met its kernel, or the user has been told why it passes that over. */
void unused_rules_note_match(const struct rule *rule);

/* The rule's pattern fits a kernel that has another `code`. */
void unused_rules_note_other_code(const struct rule *rule);

/* A kernel has been launched, and its matches are noted. */
void unused_rules_note_kernel(const struct kernel_names *kernel);

#endif
