/* A YAML file as a tree of nodes, with aliases and merge keys resolved. */
#ifndef KTUNE_POLICY_DOCUMENT_H
#define KTUNE_POLICY_DOCUMENT_H

#include "policy/node.h"

struct document {
    const char *file;
    const char *bytes; /* A NUL follows them. */
    size_t size;
};

/* The tree is in scratch memory. A file without content gives an empty node. */
int document_parse(const struct reader *reader, const struct document *document,
                   const struct node **root);

#endif
