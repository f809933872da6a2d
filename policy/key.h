/* A launch's key: launches of one kernel that share a rule and a key share a decision. */
#ifndef KTUNE_POLICY_KEY_H
#define KTUNE_POLICY_KEY_H

#include "policy/policy.h"

#define KEY_MAX_WORDS 128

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

#endif
