/* The KTUNE_* variables, read once. */
#ifndef KTUNE_COMMON_OPTIONS_H
#define KTUNE_COMMON_OPTIONS_H

#include "policy/base/text.h"
#include "policy/policy.h"

#define KTUNE_VERSION "0.1.0"
#define PYTORCH_POLICY "pytorch"

/* How the ktune program talks to the library. They are no options of the user's. */
#define OPTIONS_JOURNAL "KTUNE_JOURNAL"
#define OPTIONS_PROFILE "KTUNE_JOURNAL_LAUNCHES"
#define OPTIONS_WITH_IMAGES "images"             /* A value of that. */
#define OPTIONS_FALLBACK "KTUNE_FALLBACK_POLICY" /* For a process that finds no policy. */

enum mode {
    MODE_TUNE,
    MODE_APPLY,
    MODE_CAPTURE,
    MODE_OBSERVE,
    MODE_OFF,
};

enum audit_scope {
    AUDIT_NONE,
    AUDIT_NEW, /* The winners that were not in the cache when the process met their key. */
    AUDIT_ALL,
};

enum log_level {
    LOG_ERROR,
    LOG_WARN,
    LOG_INFO,
    LOG_DEBUG,
};

struct options {
    const char *policy; /* Null where there is none, as are the three file names. */
    const char *log_file;
    const char *trace;
    const char *cache_dir;
    const char *cache_problem; /* Why KTUNE_CACHE_DIR was refused, or null. */
    bool cache_is_chosen;      /* The user has named it. */
    const char *journal;       /* Set by the ktune program, as are the next two. */
    bool profile;
    bool exports_images;
    unsigned mode;      /* enum mode */
    unsigned log_level; /* enum log_level */
    bool deterministic;
    double budget_s;
    double linger_s;
    double hot_s;
    double gpu_share;    /* Up to 1. */
    unsigned audit;      /* enum audit_scope */
    uint64_t max_memory; /* 0: half of what is free, or a quarter in the background. */
    uint64_t max_cache;
    struct policy_places places;
    const char *home; /* The directory of the library or program that is running. */
    /* What was wrong with the variables. A process that never uses CUDA keeps quiet about it. */
    struct text_list problems;
};

enum option_type {
    OPTION_VALUE,
    OPTION_SWITCH,
    OPTION_FILE,
    OPTION_POLICIES,
};

struct option {
    const char *variable;
    const char *expected;
    const char *help;
    bool (*parse)(struct options *options, const char *value);
    bool guards_results; /* Without knowing what the user meant, nothing may be tuned. */
    enum option_type type;
    const char *flag;        /* Without its dashes. */
    const char *placeholder; /* For the value, in the help. */
};

/* Ends with a null variable. */
extern const struct option option_table[];

const struct options *options_get(void);

/* Reads the like of 90m or 2w. A number alone counts days. */
bool options_parse_age(const char *value, double *seconds);

/* Whether the variable may have this value. */
bool options_accept(const struct option *option, const char *value);

#endif
