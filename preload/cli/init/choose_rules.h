/* Which of a profile's kernels get a rule, and of which kind. */
#ifndef KTUNE_CLI_INIT_CHOOSE_RULES_H
#define KTUNE_CLI_INIT_CHOOSE_RULES_H

#include "policy/policy.h"
#include "preload/cli/profile/totals.h"
#include "preload/common/options.h"

enum rule_kind {
    RULE_NONE,
    RULE_RECOMPILE,
    RULE_RESHAPE,
    RULE_SHIPPED, /* The included policy has one. */
};

struct rule_choice {
    const struct kernel_totals *kernel;
    const char *label;
    double percent; /* Of the GPU time. */
    enum rule_kind kind;
    struct error obstacle; /* Why it has none. */
};

/* Starts as zeros, but for the first two. */
struct rule_choices {
    const char *nvrtc_absence; /* Why there is no NVRTC, or null. */
    const struct policy_places *places;
    struct rule_choice *items; /* The hottest kernels, in order of time. */
    size_t count;
    size_t rule_count; /* Those to be written. */
    bool includes_pytorch;
    const char *waiting_kernel; /* One that may keep running, so that the rules load early. */
    struct text_list labels;
};

/* The totals outlive the choices, which need clearing either way. */
int choose_rules(struct rule_choices *choices, const struct profile_totals *totals,
                 struct error *error);
void rule_choices_clear(struct rule_choices *choices);

#endif
