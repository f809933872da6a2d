#include "policy/load/schema.h"

#include "policy/base/chars.h"
#include "policy/yaml/value.h"

#include <string.h>

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct level {
    const char *what;
    const char *const *keys;
} levels[] = {
    [SCHEMA_POLICY] = {"a key of a policy",
                       KEYS("kernels", "include", "version", "automatic", "define", "import")},
    [SCHEMA_RULE] = {"a key of a rule",
                     KEYS("match", "resembles", "code", "for", "name", "args", "sizes",
                          "buffer_lists", "when", "key", "reset_to_zero", "restore_value",
                          "write_only", "ignore", "while_tuning", "globals", "tolerance", "search",
                          "budget_ms", "max_keys", "load", "graphs", "background", "deterministic",
                          "reference", "variants")},
    [SCHEMA_VARIANT] = {"a key of a variant",
                        KEYS("name", "params", "when", "source", "kernel", "options", "block",
                             "grid", "cluster", "shared", "pass", "zero_before_launch",
                             "cooperative", "dependent_launch", "recompile", "constants",
                             "launches", "scratch")},
};

/* The other level that has the key, unless one slip would make it a key of this one. */
static const struct level *rightful_level(const struct node *key, const struct level *level)
{
    struct suggestion nearest = {.word = key->text, .length = strlen(key->text)};
    suggestion_offer_all(&nearest, level->keys);
    for (size_t i = 0; nearest.distance > 1 && i < COUNT_OF(levels); i++)
        if (chars_index(nearest.word, nearest.length, levels[i].keys) >= 0)
            return &levels[i];
    return NULL;
}

int schema_check(const struct reader *reader, const struct node *map, enum schema_level level)
{
    const struct level *own = &levels[level];
    for (size_t i = 0; i < map->count; i += 2) {
        const struct node *key = map->items[i];
        if (chars_index(key->text, strlen(key->text), own->keys) >= 0)
            continue;
        const struct level *other = rightful_level(key, own);
        if (!other)
            return value_check_keys(reader, map, own->keys, own->what);
        return node_error(reader, key, "'%s' is %s, not %s; check the indentation", key->text,
                          other->what, own->what);
    }
    return 0;
}
