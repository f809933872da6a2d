/* What a candidate from a source is made from, with its params put in and its paths absolute. */
#ifndef KTUNE_CACHE_BUILD_INPUTS_H
#define KTUNE_CACHE_BUILD_INPUTS_H

#include "policy/base/text.h"
#include "policy/candidate.h"

struct build_inputs {
    char *source;
    bool compiled;                 /* By NVRTC; else the source is an image. */
    struct text_list directories;  /* Searched for headers, in this order. */
    struct text_list pre_includes; /* Read ahead of the source. */
    struct text_list options;      /* The others. */
};

/* Fails only when out of memory. The recipe needs clearing either way. */
int build_inputs_fill(struct build_inputs *inputs, const struct rule *rule,
                      const struct candidate *candidate);
void build_inputs_clear(struct build_inputs *inputs);

#endif
