/* A YAML file as a tree of nodes, with aliases and merge keys resolved. */
#ifndef KTUNE_POLICY_YAML_DOCUMENT_H
#define KTUNE_POLICY_YAML_DOCUMENT_H

#include "policy/yaml/node.h"

/* The tree is in scratch memory. A file without content gives an empty node. */
int document_parse(const struct reader *reader, const struct document *document,
                   const struct node **root);

#endif
