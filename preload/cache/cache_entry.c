#include "preload/cache/cache_entry.h"

#include "policy/base/hash.h"
#include "preload/common/options.h"

#include <time.h>

#define STORED 1

static const struct record_member members[] = {
    RECORD_MEMBER("rule", cache_entry, rule, 0),
    RECORD_MEMBER("policy", cache_entry, policy, 0),
    RECORD_MEMBER("gpu", cache_entry, gpu, 0),
    RECORD_MEMBER("symbol", cache_entry, symbol, 0),
    RECORD_MEMBER_AS(RECORD_HASH, "code", cache_entry, code, 0),
    RECORD_MEMBER("key", cache_entry, key, 0),
    RECORD_MEMBER("deterministic", cache_entry, deterministic, 0),
    RECORD_MEMBER("time_s", cache_entry, time_s, 0),
    RECORD_MEMBER("graph_launches", cache_entry, graph_launches, RECORD_OPTIONAL),
    RECORD_MEMBER("launch", cache_entry, launch, STORED | RECORD_OPTIONAL),
    RECORD_MEMBER_AS(RECORD_HASH, "image", cache_entry, image, STORED | RECORD_OPTIONAL),
    {0},
};

struct cache_entry cache_entry_of(const struct cache_key *key)
{
    return (struct cache_entry){key->rule->name,
                                key->rule->file,
                                key->gpu,
                                key->symbol,
                                key->code,
                                key->key,
                                options_get()->deterministic,
                                .time_s = time(NULL)};
}

uint64_t cache_checksum(json_object *record)
{
    static const char *const names[] = {"symbol", "key",      "declined", "winner",
                                        "params", "function", "image"};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = record_print_raw(record_get(record, names[i]));
        hash = hash_text(hash, text ? text : "");
    }
    const char *recompiled = record_print_raw(record_get(record, "recompiled"));
    return recompiled ? hash_text(hash, recompiled) : hash;
}

json_object *cache_entry_write(const struct cache_entry *entry, bool to_store)
{
    json_object *record = json_object_new_object();
    if (to_store)
        record_put_integer(record, "format", CACHE_FORMAT);
    record_write(record, members, entry, to_store ? STORED : 0);
    decision_write(record, &entry->decision,
                   to_store ? DECISION_ALL & ~DECISION_PASSING
                            : DECISION_WINNER | DECISION_TIMES | DECISION_REMARKS);
    if (to_store)
        record_put_hash(record, "checksum", cache_checksum(record));
    return record;
}

bool cache_entry_save(const struct cache_entry *entry, char *path)
{
    json_object *record = cache_entry_write(entry, true);
    bool done = cache_write(path, record_print(record), "\n", 1);
    json_object_put(record);
    return done;
}

void cache_entry_read(struct cache_entry *entry, json_object *record)
{
    *entry = (struct cache_entry){.has_other_format =
                                      record && record_integer(record, "format") != CACHE_FORMAT};
    if (entry->has_other_format || !record_text(record, "rule")) {
        json_object_put(record);
        return;
    }
    record_read(record, members, entry);
    decision_read(&entry->decision, (struct message){.record = record});
    entry->is_altered = record_hash(record, "checksum") != cache_checksum(record);
}

int cache_entry_load(struct cache_entry *entry, const char *path)
{
    struct blob file;
    *entry = (struct cache_entry){0};
    if (!path || file_read(path, &file) < 0)
        return -1;
    cache_entry_read(entry, record_parse(file.data));
    blob_clear(&file);
    return 0;
}

void cache_entry_clear(struct cache_entry *entry)
{
    decision_clear(&entry->decision);
    *entry = (struct cache_entry){0};
}
