/* A rule's `args` and `sizes`, turned into its signature and the names for its expressions. */
#ifndef KTUNE_POLICY_LOAD_READ_ARGS_H
#define KTUNE_POLICY_LOAD_READ_ARGS_H

#include "policy/parse/operand.h"

/* Fills the vocabulary's symbols, whose fields the caller may go on to change. */
int read_args(const struct reader *reader, const struct node *rule,
              const struct vocabulary *vocabulary, struct signature *signature);

/* The pointer that the node names. */
int args_find_buffer(const struct reader *reader, struct symbols *symbols, const struct node *name,
                     struct symbol **symbol);

/* The same for one that `key` needs to be writable and of a declared size. */
int args_find_output(const struct reader *reader, struct symbols *symbols, const struct node *name,
                     const char *key, struct field **field);

#endif
