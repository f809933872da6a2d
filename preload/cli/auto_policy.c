#include "preload/cli/auto_policy.h"

#include "policy/match.h"
#include "preload/common/demangle.h"
#include "preload/common/options.h"

#include <stdlib.h>
#include <unistd.h>

/* The bare name would stand for a file called so in the working directory. It serves only where a
 * list cannot hold the path. */
char *auto_policy_find(void)
{
    const char *shipped = options_get()->places.shipped;
    char *path = shipped ? text_path(shipped, AUTO_POLICY "/ktune.yaml") : NULL;
    bool is_there = path && access(path, R_OK) == 0;
    if (is_there && !strchr(path, ':'))
        return path;
    free(path);
    return is_there ? strdup(AUTO_POLICY) : NULL;
}

/* A star is no wildcard here, since a rule without a `name` may be called `*`. */
static bool is_kernel_called(const char *symbol, const char *word)
{
    struct kernel_names *names = demangle_names(symbol);
    bool is_called = names && (text_equals(kernel_names_instance(names), word) ||
                               (!strpbrk(word, "*?") && match_pattern(word, names)));
    kernel_names_free(names);
    return is_called;
}

bool auto_policy_is_meant(const struct cache_entry *entry, const char *word)
{
    return text_equals(entry->rule, word) ||
           (text_equals(entry->rule, AUTO_RULE) && entry->symbol &&
            is_kernel_called(entry->symbol, word));
}
