#include "preload/cache/store.h"

#include "policy/base/hash.h"
#include "preload/cache/listing.h"
#include "preload/common/log.h"
#include "preload/cuda/image_format.h"
#include "preload/cuda/image_variables.h"

#include <dirent.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define CODE_HEADER "ktune code 1\n"

static bool refuse(const char *path, const char *fault)
{
    log_line(log_warn_once(NULL, "cache read"), "ignoring the cache file %s: %s", path, fault);
    return false;
}

static bool is_trusted(const char *path)
{
    return !cache_anyone_can_write(path) || refuse(path, "anyone can write to it");
}

bool cache_load_code(uint64_t hash, struct blob *code)
{
    size_t skipped = strlen(CODE_HEADER);
    char *path = cache_code_path(hash);
    struct blob file = {0};
    bool found =
        path && is_trusted(path) && (file_read(path, &file) == 0 || refuse(path, strerror(errno)));
    if (found && (!text_after(file.data, CODE_HEADER) ||
                  hash_bytes(0, file.data + skipped, file.size - skipped) != hash))
        found = refuse(path, "it is damaged");
    found = found && blob_fill(code, file.data + skipped, file.size - skipped) == 0;
    blob_clear(&file);
    free(path);
    return found;
}

/* Its checksum covers the cubin's hash, so that the file is good under no other name. */
static char *ptx_header(uint64_t cubin_hash, struct blob appendix)
{
    return text_format("ktune ptx 1 " HASH_FORMAT "\n",
                       hash_bytes(cubin_hash, appendix.data, appendix.size));
}

bool cache_load_ptx(uint64_t cubin_hash, struct blob *appendix)
{
    char *path = cache_ptx_path(cubin_hash);
    struct blob file = {0};
    bool found = path && is_trusted(path) &&
                 (file_read(path, &file) == 0 ||
                  (errno != ENOENT && errno != ENOTDIR && refuse(path, strerror(errno))));
    char *header = NULL;
    if (found) {
        const char *line_end = strchr(file.data, '\n');
        size_t skipped = line_end ? (size_t)(line_end + 1 - file.data) : file.size;
        struct blob body = {file.data + skipped, file.size - skipped};
        header = ptx_header(cubin_hash, body);
        found = header && (text_after(file.data, header) || refuse(path, "it is damaged")) &&
                blob_fill(appendix, body.data, body.size) == 0;
    }
    free(header);
    blob_clear(&file);
    free(path);
    return found;
}

bool cache_has_ptx(uint64_t cubin_hash)
{
    struct blob appendix = {0};
    bool found = cache_load_ptx(cubin_hash, &appendix);
    blob_clear(&appendix);
    return found;
}

/* A program may compile kernels without end. Measuring the cache is slow, so that is done once. */
static bool has_room_for_ptx(size_t size)
{
    static _Atomic uint64_t used;
    if (!used)
        used = cache_size(cache_root());
    return atomic_fetch_add(&used, size) + size <= options_get()->max_cache;
}

void cache_store_ptx(uint64_t cubin_hash, struct blob appendix)
{
    char *path = cache_ptx_path(cubin_hash);
    char *header = ptx_header(cubin_hash, appendix);
    bool has_room = path && has_room_for_ptx(appendix.size);
    if (path && !(has_room && cache_write(path, header, appendix.data, appendix.size)))
        log_line(log_warn_once(NULL, "ptx write"),
                 "kernels that are compiled at run time cannot be recompiled, since their PTX "
                 "cannot be kept in %s: %s",
                 cache_root(),
                 has_room ? strerror(errno)
                          : "it is full; raise KTUNE_MAX_CACHE, or run ktune clear --older-than");
    free(header);
    free(path);
}

/* The entry needs clearing either way. */
static bool read_decision(const char *path, struct cache_entry *entry)
{
    *entry = (struct cache_entry){0};
    if (!path || !is_trusted(path))
        return false;
    if (cache_entry_load(entry, path) < 0)
        return errno != ENOENT && errno != ENOTDIR && refuse(path, strerror(errno));
    if (entry->has_other_format)
        return refuse(path, "its format is not one that this version knows");
    if (!entry->rule || entry->is_altered)
        return refuse(path, "it is damaged");
    return !entry->image || cache_load_code(entry->image, &entry->decision.message.blob);
}

static bool may_duplicate_variables(const struct decision *decision)
{
    const struct blob *code = &decision->message.blob;
    return code->size && !decision->variables_checked && image_may_have_variables(code);
}

/* The program may have compiled the same cubin again, and this time under ktune. */
static bool has_gained_ptx(const struct cache_key *key, const struct decision *decision)
{
    return decision->declined && strstr(decision->declined, CUBIN_WITHOUT_PTX) &&
           cache_has_ptx(key->code);
}

/* These are the words of releases that did not follow pointers. */
static bool predates_targets(const struct decision *decision)
{
    return decision->declined && strstr(decision->declined, "a table of pointers");
}

bool cache_load(const struct cache_key *key, struct decision *decision)
{
    char *path = cache_path(key, CACHE_FILE_DECISION);
    struct cache_entry entry;
    bool found = read_decision(path, &entry) && text_equals(entry.symbol, key->symbol) &&
                 text_equals(entry.key, key->key) && !may_duplicate_variables(&entry.decision) &&
                 !has_gained_ptx(key, &entry.decision) && !predates_targets(&entry.decision);
    free(path);
    if (!found)
        cache_entry_clear(&entry);
    *decision = entry.decision;
    return found;
}

void cache_visit(const struct cache_key *key, void (*visit)(const struct cache_entry *, void *),
                 void *argument)
{
    char *directory = cache_directory(key, CACHE_FILE_DECISION);
    DIR *listing = directory ? opendir(directory) : NULL;
    for (const struct dirent *file; listing && (file = readdir(listing));) {
        if (!text_ends_with(file->d_name, cache_file_forms[CACHE_FILE_DECISION].ending))
            continue;
        char *path = text_path(directory, file->d_name);
        struct cache_entry entry;
        if (read_decision(path, &entry))
            visit(&entry, argument);
        cache_entry_clear(&entry);
        free(path);
    }
    if (listing)
        closedir(listing);
    free(directory);
}

#define MAX_NEIGHBOURS 4

struct neighbours {
    const struct cache_key *key;
    json_object *labels[MAX_NEIGHBOURS];
    int64_t times_s[MAX_NEIGHBOURS];
};

static void add_neighbour(const struct cache_entry *entry, void *argument)
{
    struct neighbours *found = argument;
    const struct decision *decision = &entry->decision;
    if (!decision->winner.variant || decision_keeps_original(decision) ||
        !text_equals(entry->symbol, found->key->symbol) || text_equals(entry->key, found->key->key))
        return;
    json_object *label =
        record_write(json_object_new_object(), label_members, &decision->winner, 0);
    size_t place = 0;
    for (size_t i = 0; i < MAX_NEIGHBOURS && !json_object_equal(found->labels[place], label); i++)
        if (found->times_s[i] < found->times_s[place] || json_object_equal(found->labels[i], label))
            place = i;
    if (found->times_s[place] > entry->time_s) {
        json_object_put(label);
        return;
    }
    json_object_put(found->labels[place]);
    found->labels[place] = label;
    found->times_s[place] = entry->time_s;
}

json_object *cache_neighbours(const struct cache_key *key)
{
    struct neighbours found = {.key = key};
    cache_visit(key, add_neighbour, &found);
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < MAX_NEIGHBOURS; i++)
        record_append(list, found.labels[i]);
    return list;
}

/* Either adds the graph to the note, or sets its decline, which a null reason takes out. */
static void revise_note(const struct cache_key *key, bool adds_graph, const char *reason)
{
    char *path = cache_path(key, CACHE_FILE_NOTE);
    struct cache_entry old;
    cache_entry_load(&old, path);
    struct cache_entry note = cache_entry_of(key);
    note.graph_launches = old.graph_launches || adds_graph;
    note.decision.declined = adds_graph ? old.decision.declined : reason;
    if (path && !note.decision.declined && !note.graph_launches)
        unlink(path);
    else if (note.graph_launches != old.graph_launches ||
             !text_equals(note.decision.declined, old.decision.declined))
        cache_entry_save(&note, path);
    cache_entry_clear(&old);
    free(path);
}

void cache_note_decline(const struct cache_key *key, const char *reason)
{
    char *path = cache_path(key, CACHE_FILE_DECISION);
    struct cache_entry entry;
    cache_entry_load(&entry, path);
    if (!entry.rule)
        revise_note(key, false, reason);
    cache_entry_clear(&entry);
    free(path);
}

void cache_note_graph(const struct cache_key *key)
{
    revise_note(key, true, NULL);
}

bool cache_store(const struct cache_key *key, const struct decision *decision)
{
    if (!cache_root())
        return false;
    const struct blob *code = &decision->message.blob;
    struct cache_entry entry = cache_entry_of(key);
    entry.decision = *decision;
    entry.image = code->size ? hash_bytes(0, code->data, code->size) : 0;
    char *code_path = cache_code_path(entry.image);
    char *path = cache_path(key, CACHE_FILE_DECISION);
    bool stored = (!code->size || cache_write(code_path, CODE_HEADER, code->data, code->size)) &&
                  cache_entry_save(&entry, path);
    if (stored)
        revise_note(key, false, NULL);
    else
        log_line(log_warn_once(NULL, "cache write"),
                 "cannot write to the cache %s: %s; the next run will tune again", cache_root(),
                 strerror(errno));
    free(code_path);
    free(path);
    return stored;
}

bool cache_keep(const struct cache_key *key, const struct decision *decision)
{
    if (decision->is_for_kernel) {
        struct cache_key whole = *key;
        whole.key = DECISION_ALL_KEYS;
        return decision->lasting && cache_store(&whole, decision);
    }
    /* A source that was edited meanwhile is not the one that the cache's key stands for. */
    if (decision->lasting && decision->sources == key->sources && cache_store(key, decision))
        return true;
    char *interim = decision->is_wrong ? cache_path(key, CACHE_FILE_DECISION) : NULL;
    if (interim)
        unlink(interim);
    free(interim);
    return false;
}

unsigned cache_wanted_launch(const struct cache_key *key)
{
    char *path = cache_path(key, CACHE_FILE_WANTED_LAUNCH);
    struct cache_entry entry;
    cache_entry_load(&entry, path);
    int64_t launch = entry.launch;
    cache_entry_clear(&entry);
    free(path);
    return launch > 1 && launch <= INT32_MAX ? (unsigned)launch : 1;
}

bool cache_want_launch(const struct cache_key *key, unsigned launch)
{
    char *path = cache_path(key, CACHE_FILE_WANTED_LAUNCH);
    struct cache_entry entry = cache_entry_of(key);
    entry.launch = launch;
    bool done = cache_entry_save(&entry, path);
    free(path);
    return done;
}
