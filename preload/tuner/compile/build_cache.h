/* Compiled candidates, kept in memory for the next key. */
#ifndef KTUNE_TUNER_COMPILE_BUILD_CACHE_H
#define KTUNE_TUNER_COMPILE_BUILD_CACHE_H

#include "preload/common/channel.h"

/* Starts as {0}. */
struct build_cache {
    struct cached_build *items;
    size_t bytes;
};

/* Both make a copy of a build's code. The label stands for all that went into it. */
void build_cache_put(struct build_cache *cache, uint64_t label, const struct message *code);
bool build_cache_get(const struct build_cache *cache, uint64_t label, struct message *code);

void build_cache_clear(struct build_cache *cache);

#endif
