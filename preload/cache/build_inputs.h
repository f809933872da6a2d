/* What candidates from a source are made from, and a hash of all that for a rule. */
#ifndef KTUNE_CACHE_BUILD_INPUTS_H
#define KTUNE_CACHE_BUILD_INPUTS_H

#include "policy/base/text.h"
#include "policy/candidate.h"
#include "preload/cache/source_files.h"

/* With the params put in, and the paths absolute. */
struct build_inputs {
    const struct variant *variant; /* Null for generated source, which has only options. */
    size_t group;
    char *source;
    bool compiled;                 /* Else the source is an image. */
    struct text_list directories;  /* Searched for headers, in this order. */
    struct text_list pre_includes; /* Read ahead of the source. */
    struct text_list options;      /* The others. */
};

/* Fails only when out of memory. The inputs need clearing either way. */
int build_inputs_fill(struct build_inputs *inputs, const struct rule *rule,
                      const struct candidate *candidate);
void build_inputs_clear(struct build_inputs *inputs);

/* For a source that is compiled. Fails only when out of memory. The files need clearing either way.
 */
int build_inputs_find_files(const struct build_inputs *inputs, struct source_files *files);

/* Covers each source and every header of the user's that it may include, whatever the conditions
 * around the #include. Where the files lie does not count. Fails where there are too many. */
int source_hash(const struct rule *rule, uint64_t *hash, struct error *error);

#endif
