/* libyaml's errors, told with what to type instead. */
#ifndef KTUNE_POLICY_YAML_ADVICE_H
#define KTUNE_POLICY_YAML_ADVICE_H

#include "policy/yaml/node.h"

#include <yaml.h>

#define ADVICE_STAR "put a pattern that starts with * in quotes, as in \"*name*\""
#define ADVICE_TAG                                                                                 \
    "YAML takes a leading ! for a tag, and tags are not allowed; put the value in quotes, as in "  \
    "\"!flag\""

void advice_report_syntax(const struct reader *reader, const struct document *document,
                          const yaml_parser_t *parser);

#endif
