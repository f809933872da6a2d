/* What the names in an expression stand for during one launch. */
#ifndef KTUNE_POLICY_SCOPE_H
#define KTUNE_POLICY_SCOPE_H

#include <stdbool.h>
#include <stdint.h>

struct shape {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t cluster[3]; /* All zero where the launch sets none. */
    uint32_t shared;
    bool cooperative;
};

struct device_limits {
    int64_t sms;
    int64_t cc;
    int64_t max_shared;
};

struct scope {
    void *const *arguments;    /* One pointer a kernel parameter; the values may be unaligned. */
    const struct shape *shape; /* As the application asked. */
    const struct device_limits *device;
    const int64_t *params;   /* A candidate's numbers; null in a rule's own expressions. */
    const uint64_t *globals; /* Addresses in the order of the rule's globals; for `pass` only. */
};

#endif
