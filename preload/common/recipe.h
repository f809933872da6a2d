/* What a candidate from a source is made from, with its params put in and its paths absolute. */
#ifndef KTUNE_COMMON_RECIPE_H
#define KTUNE_COMMON_RECIPE_H

#include "policy/candidate.h"
#include "preload/common/text.h"

struct recipe {
    char *source;
    bool compiled;                 /* By NVRTC; else the source is an image. */
    struct text_list directories;  /* Searched for headers, in this order. */
    struct text_list pre_includes; /* Read ahead of the source. */
    struct text_list options;      /* The others. */
};

/* Fails only when out of memory. The recipe needs clearing either way. */
int recipe_fill(struct recipe *recipe, const struct rule *rule, const struct candidate *candidate);
void recipe_clear(struct recipe *recipe);

#endif
