/* The pieces of a policy that a command writes for the user to keep. */
#ifndef KTUNE_CLI_POLICY_TEXT_H
#define KTUNE_CLI_POLICY_TEXT_H

#include "policy/base/error.h"
#include "policy/base/text.h"

#include <stdio.h>

#define POLICY_TEXT_RECOMPILE "  variants:\n    - recompile: all\n"

/* Names outlast a rebuild, which symbols and code need not. */
struct rule_subject {
    const char *name; /* Demangled. */
    const char *label;
    const char *symbol; /* Null where the name serves. */
    const char *code;   /* Null where any will do. */
};

/* Whether a rule for one demangled name might take the other kernel too, as it does an overload. */
bool policy_text_are_namesakes(const char *one, const char *other);

/* Begins a rule with the lines that say which kernel it takes. */
void policy_text_begin_rule(struct text_builder *rule, const struct rule_subject *subject);

/* Finishes the builder, and prints its lines as an item of `kernels`. */
int policy_text_print_rule(FILE *stream, struct text_builder *rule, struct error *error);

/* A comment among the rules. Only `text` may be foreign. */
void policy_text_print_comment(FILE *stream, const char *lead, const char *text, const char *end);

#endif
