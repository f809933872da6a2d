#include "preload/tuner/compile/build_cache.h"

#include "policy/base/hash_table.h"

#include <stdlib.h>

/* A stock that has grown to this starts again. */
#define MAX_BYTES ((size_t)256 << 20)

struct cached_build {
    uint64_t label;
    struct message code;
    UT_hash_handle hh;
};

static bool copy(struct message *to, const struct message *from)
{
    *to = MESSAGE_EMPTY;
    if (blob_fill(&to->blob, from->blob.data, from->blob.size) < 0)
        return false;
    to->record = json_object_get(from->record);
    return true;
}

static struct cached_build *find(const struct build_cache *cache, uint64_t label)
{
    struct cached_build *item;
    HASH_FIND(hh, cache->items, &label, sizeof label, item);
    return item;
}

void build_cache_put(struct build_cache *cache, uint64_t label, const struct message *code)
{
    if (cache->bytes > MAX_BYTES)
        build_cache_clear(cache);
    struct cached_build *item = find(cache, label) ? NULL : calloc(1, sizeof *item);
    if (!item)
        return;
    item->label = label;
    if (copy(&item->code, code))
        HASH_ADD(hh, cache->items, label, sizeof label, item);
    if (item->hh.tbl) {
        cache->bytes += sizeof *item + code->blob.size;
    } else {
        message_clear(&item->code);
        free(item);
    }
}

bool build_cache_get(const struct build_cache *cache, uint64_t label, struct message *code)
{
    const struct cached_build *item = find(cache, label);
    return item && copy(code, &item->code);
}

void build_cache_clear(struct build_cache *cache)
{
    struct cached_build *item = cache->items;
    HASH_CLEAR(hh, cache->items);
    for (struct cached_build *next; item; item = next) {
        next = item->hh.next;
        message_clear(&item->code);
        free(item);
    }
    cache->bytes = 0;
}
