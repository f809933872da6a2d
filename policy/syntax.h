/* libyaml's errors, told with what to type instead. */
#ifndef KTUNE_POLICY_SYNTAX_H
#define KTUNE_POLICY_SYNTAX_H

#include "policy/document.h"

#include <yaml.h>

#define SYNTAX_STAR_ADVICE "put a pattern that starts with * in quotes, as in \"*name*\""
#define SYNTAX_TAG_ADVICE                                                                          \
    "YAML takes a leading ! for a tag, and tags are not allowed; put the value in quotes, as in "  \
    "\"!flag\""

void syntax_report(const struct reader *reader, const struct document *document,
                   const yaml_parser_t *parser);

#endif
