/* How each word of a rule's keys is computed. */
#ifndef KTUNE_POLICY_KEY_PLAN_H
#define KTUNE_POLICY_KEY_PLAN_H

#include "policy/operand.h"

#define KEY_MAX_DIVISOR 16

enum key_part_kind {
    KEY_EXPRESSION,
    KEY_BUCKET,
    KEY_INTEGER,
    KEY_DIVISOR,
    KEY_POINTER,
};

struct key_part {
    enum key_part_kind kind;
    const char *name;
    const struct expression *expression; /* For the first two kinds. */
    struct instruction load;             /* For the others. */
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
};

/* Comes after the rule's other expressions, since the default key depends on what they use. */
int key_plan_read(const struct reader *reader, const struct node *rule,
                  const struct vocabulary *vocabulary, const struct key_plan **result);

#endif
