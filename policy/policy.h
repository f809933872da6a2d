/* Policies: rules and their variants, read from YAML files. A loaded policy never changes. */
#ifndef KTUNE_POLICY_POLICY_H
#define KTUNE_POLICY_POLICY_H

#include "policy/signature.h"

#define POLICY_MAX_PARAMS 16
#define POLICY_MAX_CONSTANTS 16
#define POLICY_MAX_GLOBALS 64
#define POLICY_MAX_LAUNCHES 8
#define POLICY_MAX_SCRATCH 8
#define POLICY_SCRATCH_ALIGNMENT 256
#define POLICY_MAX_SCRATCH_MIB 256

struct param_value {
    const char *text; /* A number is in decimal. */
    int64_t number;
    bool is_number;
};

/* One param's values, in the order written. Never empty. */
struct axis {
    const struct param_value *values;
    size_t count;
};

/* One map under `params`. Its axes are in the order of the variant's param_names. */
struct param_group {
    struct axis axes[POLICY_MAX_PARAMS];
};

/* One to three expressions, or none where the key is absent. */
struct dimensions {
    const struct expression *values[3];
    size_t count;
};

/* An entry of `pass`. Integers, pointers and globals are a value. The bare name of anything else,
 * such as a float or a whole struct, is a copy of its bytes. */
struct passed {
    const char *text;
    const struct expression *value; /* Null for a copy. */
    size_t parameter;
    size_t offset;
    size_t size; /* 0: to the parameter's end. */
};

/* An entry of `constants`. Its expression uses no param, and is a part of the rule's key. */
struct constant {
    const char *name;
    const struct expression *value;
};

/* An entry of `scratch`. In `pass`, the entries' addresses follow those of the rule's globals. */
struct scratch {
    const char *name;
    const struct expression *bytes;
};

struct variant {
    const char *name;
    const char *param_names[POLICY_MAX_PARAMS];
    /* For each param, one of its values that an expression could not use, or null. */
    const char *param_words[POLICY_MAX_PARAMS];
    uint32_t param_widths[POLICY_MAX_PARAMS]; /* The bytes of each one's longest value. */
    size_t param_count;
    const struct param_group *groups; /* At least one, also without params. */
    size_t group_count;
    const struct expression *when; /* Null where absent, as are the next four. */
    const struct expression *shared;
    const char *source; /* As written: relative to the rule's directory, $NAME still in it. */
    const char *kernel;
    const char *const *options; /* One word each, $NAME still in them. */
    size_t option_count;
    const struct constant *constants; /* In the order of their names. */
    size_t constant_count;
    struct dimensions block;
    struct dimensions grid;
    struct dimensions cluster;
    bool has_pass;
    const struct passed *pass;
    size_t pass_count;
    const struct field *const *zero_before_launch;
    size_t zero_count;
    const struct scratch *scratch; /* In the order of their names. */
    size_t scratch_count;
    /* With any, these have the `kernel`, the shape and `pass`. Each is a variant of one launch that
     * shares this one's params and constants, and the first also does the zeroing. */
    const struct variant *launches;
    size_t launch_count;
    bool cooperative;
    bool dependent_launch;
    unsigned
        recompile; /* A set of enum transformation. With any, only the name and `when` count. */
};

enum search_method {
    SEARCH_AUTO,
    SEARCH_EXHAUSTIVE,
    SEARCH_COORDINATE,
};

struct key_plan;

struct rule {
    const char *name;
    const char *file;      /* Absolute, as is the directory. */
    const char *directory; /* What the rule's paths are relative to. */
    unsigned line;
    unsigned column; /* The repeats of a `for` follow each other, and have one place. */
    bool is_shipped; /* Reached through a shipped policy's name, so not the user's own. */
    /* A hash of what the rule says, after `for` and merge keys. Comments, layout, the order of
     * keys, other rules and the file's place do not count, nor do the sources' contents. */
    uint64_t fingerprint;
    const char *const *patterns;
    size_t pattern_count;
    const char *const *lookalikes; /* The patterns in `resembles`. */
    size_t lookalike_count;
    bool has_code;
    uint64_t code;
    struct signature signature; /* Empty without `args`. */
    const struct expression *when;
    const struct key_plan *key;
    const char *const *globals;
    size_t global_count;
    enum search_method search;
    uint32_t budget_ms;
    uint32_t max_keys;
    bool load_early;
    bool graphs;
    bool names_graphs;
    bool background; /* No thread waits for its tunings. */
    /* It tunes only hot kernels, in the background, and only bit-identical candidates win. */
    bool is_automatic;
    bool deterministic; /* It also serves in deterministic mode. */
    bool recompiles;    /* Some variant does. */
    const struct variant *variants;
    size_t variant_count;
    const struct variant *reference; /* Null where absent. It has a source and no params. */
};

struct pattern_index;

struct policy {
    const struct rule *rules; /* In the order in which they are tried. */
    size_t rule_count;
    const struct pattern_index *patterns;   /* Those of all rules' `match`. */
    const struct pattern_index *lookalikes; /* Those in `resembles`. */
};

struct policy_places {
    const char *base;    /* Absolute: what relative names in the list start from. */
    const char *shipped; /* Holds NAME/ktune.yaml for each shipped policy. May be null. */
};

/* Loads a list of files and shipped names, separated by colons. Any error rejects all of it, as
 * "file:line:column: cause", and gives null. */
struct policy *policy_new(const char *list, const struct policy_places *places,
                          struct error *error);
void policy_free(struct policy *policy);

#endif
