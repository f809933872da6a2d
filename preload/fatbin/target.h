/* What code was compiled for, such as sm_90 or compute_90a, and the GPUs that can use it. */
#ifndef KTUNE_FATBIN_TARGET_H
#define KTUNE_FATBIN_TARGET_H

#include <stdbool.h>

/* Of two targets with one architecture, the driver prefers the later kind. */
enum target_kind {
    TARGET_PLAIN,
    TARGET_FAMILY, /* With the suffix f. */
    TARGET_EXACT,  /* With the suffix a. */
};

struct target {
    unsigned architecture;
    enum target_kind kind;
};

static inline const char *target_suffix(struct target target)
{
    return target.kind == TARGET_EXACT ? "a" : target.kind == TARGET_FAMILY ? "f" : "";
}

/* Above zero if the driver prefers the first. */
static inline int target_compare(struct target one, struct target other)
{
    if (one.architecture != other.architecture)
        return one.architecture > other.architecture ? 1 : -1;
    return (int)one.kind - (int)other.kind;
}

/* Plain PTX suits any later GPU. Machine code and a family's PTX stay within a major version. */
static inline bool target_suits(struct target target, bool is_machine_code, unsigned architecture)
{
    if (target.kind == TARGET_EXACT)
        return target.architecture == architecture;
    bool needs_same_major = is_machine_code || target.kind == TARGET_FAMILY;
    return target.architecture <= architecture &&
           (!needs_same_major || target.architecture / 10 == architecture / 10);
}

#endif
