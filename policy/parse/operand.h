/* The numbers and names in an expression, each resolved to one instruction. */
#ifndef KTUNE_POLICY_PARSE_OPERAND_H
#define KTUNE_POLICY_PARSE_OPERAND_H

#include "policy/parse/cursor.h"
#include "policy/parse/symbol.h"
#include "policy/policy.h"

/* The names that an expression can see. */
struct vocabulary {
    struct symbols *symbols; /* Null for a constant, which sees none. */
    const struct rule *rule;
    const struct variant *variant; /* Null in a rule's own expressions. */
    bool has_globals;
    bool has_index; /* That of a buffer in a list. */
};

int operand_parse(struct cursor *cursor, const struct vocabulary *vocabulary,
                  struct instruction *load);

/* A name such as `p.sizes[*]`, into the instruction's index and operand. */
int operand_parse_array(struct cursor *cursor, const struct vocabulary *vocabulary,
                        struct instruction *read);

/* Whether the language has a meaning for the word, alone or before a dot. */
bool operand_is_builtin(const char *word);

#endif
