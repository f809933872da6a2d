/* The input is a key's file in the cache, then the winner's code. The first also serves as a
 * cubin's PTX, and as that PTX's file. */
#include "policy/base/hash.h"
#include "preload/cache/cache_entry.h"
#include "preload/cache/store.h"
#include "tests/fuzz/support/rules.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct cache_key key = {.gpu = "GPU", .symbol = "k", .key = "n=1"};
static char *decision_path;
static char *note_path;
static char *wish_path;

static char *only_file(const char *name)
{
    char *pattern = fuzz_path(name);
    glob_t files;
    fuzz_assert(glob(pattern, 0, NULL, &files) == 0 && files.gl_pathc == 1);
    char *path = strdup(files.gl_pathv[0]);
    globfree(&files);
    free(pattern);
    return path;
}

/* Has the cache write one file of each kind, to learn their names. */
static void prepare(void)
{
    static struct policy *policy;
    fuzz_write_text(RULES_FILE, "kernels: {match: k, variants: {name: fast, block: B, params: "
                                "[{B: [32, 64], T: half}, {B: 128, T: float}]}}");
    fuzz_assert((policy = rules_load()));
    key.rule = policy->rules;
    cache_note_graph(&key);
    fuzz_assert(cache_store(&key, &(struct decision){0}) && cache_want_launch(&key, 2));
    decision_path = only_file("cache/decisions/*/*.json");
    note_path = only_file("cache/decisions/*/*.note");
    wish_path = only_file("cache/captures/*.later");
}

static void use(const struct decision *decision, void *count)
{
    json_object *record = decision->message.record;
    ++*(size_t *)count;
    fuzz_assert(record_integer(record, "format") == CACHE_FORMAT);
    fuzz_assert(!record_hash(record, "image") ||
                record_hash(record, "image") ==
                    hash_bytes(0, decision->message.blob.data, decision->message.blob.size));
    char *label = label_text(decision->winner);
    fuzz_assert(label);
    free(label);
}

static void use_entry(const struct cache_entry *entry, void *count)
{
    use(&entry->decision, count);
}

static void read_decision(void)
{
    struct decision decision;
    size_t loaded = 0;
    size_t visited = 0;
    if (cache_load(&key, &decision)) {
        fuzz_assert(strcmp(record_text_or(decision.message.record, "key", ""), key.key) == 0);
        use(&decision, &loaded);
        decision_clear(&decision);
    }
    cache_visit(&key, use_entry, &visited);
    fuzz_assert(loaded <= visited);
}

/* With the right hashes, the input gets past the checks for damage. */
static void read_sealed(json_object *record, struct blob code)
{
    const char *line_end = memchr(code.data, '\n', code.size);
    size_t skipped = line_end ? (size_t)(line_end + 1 - code.data) : 0;
    uint64_t hash = hash_bytes(0, code.data + skipped, code.size - skipped);
    if (record_text(record, "image"))
        record_put_hash(record, "image", hash);
    record_put_hash(record, "checksum", cache_checksum(record));
    fuzz_write_text(decision_path, record_print(record));

    char name[sizeof "cache/code/0123456789abcdef.bin"];
    snprintf(name, sizeof name, "cache/code/" HASH_FORMAT ".bin", hash);
    fuzz_write(name, code);
    read_decision();
    char *path = fuzz_path(name);
    fuzz_assert(remove(path) == 0);
    free(path);
}

static void read_ptx(struct blob text)
{
    struct blob appendix = {0};
    cache_store_ptx(1, text);
    fuzz_assert(cache_load_ptx(1, &appendix) && appendix.size == text.size &&
                memcmp(appendix.data, text.data, text.size) == 0);
    blob_clear(&appendix);
    fuzz_write("cache/ptx/0000000000000001.bin", text);
    fuzz_assert(!cache_has_ptx(1) || text_after(text.data, "ktune ptx 1 "));
}

void fuzz_one(struct blob input)
{
    if (!key.rule)
        prepare();
    struct blob text = fuzz_split(&input);
    fuzz_write(decision_path, text);
    fuzz_write(note_path, text);
    fuzz_write(wish_path, text);
    read_decision();
    read_ptx(text);
    cache_note_decline(&key, "a reason");
    cache_note_graph(&key);
    fuzz_assert(cache_wanted_launch(&key) >= 1);

    json_object *record = record_parse(text.data);
    if (record)
        read_sealed(record, input);
    json_object_put(record);
}
