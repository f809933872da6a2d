/* A launch's key: launches of one kernel that share a rule and a key share a decision. */
#ifndef KTUNE_POLICY_KEY_H
#define KTUNE_POLICY_KEY_H

#include "policy/policy.h"

#define KEY_MAX_WORDS 128

#define KEY_MAX_DIVISOR 16

enum key_part_kind {
    KEY_EXPRESSION,
    KEY_BUCKET,
    KEY_INTEGER,
    KEY_DIVISOR,
    KEY_POINTER,
    KEY_FLOAT, /* Its word is the argument's bits. */
};

struct key_part {
    enum key_part_kind kind;
    const char *name;
    const struct expression *expression; /* For an entry of `key` or `constants`. */
    struct instruction load;             /* For the others. */
    enum float_format format;
    bool is_constant;
};

/* The words that follow those of the parts. The grid's are there only in a default key. */
enum key_shape_word {
    KEY_BLOCK = 0,
    KEY_SHARED = 3,
    KEY_CLUSTER = 4,
    KEY_COOPERATIVE = 7,
    KEY_GRID = 8,
    KEY_SHAPE_WORDS = 11,
};

struct key_plan {
    const struct key_part *parts; /* The pointers come last. */
    size_t part_count;
    size_t first_pointer;
    bool has_grid;
    bool has_blocks; /* In place of the grid, the power of four that its blocks are at most. */
};

/* Only the first `count` words are set. The count is the same for all of a rule's keys. */
struct key {
    size_t count;
    uint64_t hash; /* Of the words. Its high bits are the best mixed. */
    int64_t words[KEY_MAX_WORDS];
};

/* False where an expression cannot be evaluated. Takes no lock and allocates nothing. */
bool key_evaluate(const struct rule *rule, const struct scope *scope, struct key *key);

/* One short line for people, such as "bucket(rows)=1024/16 cols=512 block=256". Different keys of
 * a rule have different texts, so the cache can rely on it. The caller frees it. */
char *key_text(const struct rule *rule, const int64_t *words);

/* What a word stands for, such as "cols" or "grid.x". */
const char *key_word_name(const struct rule *rule, size_t word);

/* What would make fewer keys, where that word of this one keeps changing. It takes the kernel's
 * demangled name. The caller frees it. */
char *key_advice(const struct rule *rule, const struct key *key, size_t word, const char *kernel);

#endif
