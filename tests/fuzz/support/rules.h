/* Policies made from a fuzzer's input, and all that the library would do with their rules. */
#ifndef KTUNE_TESTS_FUZZ_RULES_H
#define KTUNE_TESTS_FUZZ_RULES_H

#include "policy/policy.h"
#include "tests/fuzz/support/fuzz.h"

#define RULES_FILE "ktune.yaml"

/* Loads RULES_FILE from the scratch folder, whose folder "shipped" has the shipped policies. A
 * refusal gives null, and must name its cause on one line. */
struct policy *rules_load(void);

/* The same, and then tries each rule on launches that fit it. */
void rules_try(void);

/* The text as a YAML string in quotes. The caller frees it. */
char *rules_quote(const char *text);

#endif
