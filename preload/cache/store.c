#include "preload/cache/store.h"

#include "policy/base/hash.h"
#include "preload/cache/permissions.h"
#include "preload/common/log.h"
#include "preload/common/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define CODE_HEADER "ktune code 1\n"

/* Null where there is no cache to use. */
static char *root;
/* A folder that the user made for a group gives its modes to all inside. */
static mode_t directory_mode = S_IRWXU;

static void find_root(void)
{
    const char *name = options_get()->cache_dir;
    if (!name) {
        log_line(LOG_WARN, "decisions are not kept: set KTUNE_CACHE_DIR or HOME");
        return;
    }
    root = paths_expand(name);
    struct stat status;
    if (!root || stat(root, &status) < 0)
        return;
    directory_mode = S_IRWXU | (status.st_mode & (S_ISGID | S_IRWXG | S_IROTH | S_IXOTH));
    struct error error = {0};
    if (permissions_check_cache(root, &error) < 0) {
        log_line(LOG_WARN, "%s", error_text(&error));
        error_clear(&error);
        free(root);
        root = NULL;
    }
}

static bool has_root(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_root);
    return root != NULL;
}

static mode_t file_mode(void)
{
    return directory_mode & DEFFILEMODE;
}

uint64_t cache_folder(const struct cache_key *key, bool deterministic)
{
    uint64_t facts[] = {key->rule->fingerprint, key->sources, deterministic};
    return hash_text(hash_bytes(0, facts, sizeof facts), key->gpu);
}

static char *rule_directory(const struct cache_key *key)
{
    uint64_t hash = cache_folder(key, options_get()->deterministic);
    return has_root() ? text_format("%s/decisions/" HASH_FORMAT, root, hash) : NULL;
}

static char *key_path(const struct cache_key *key, const char *extension)
{
    uint64_t hash = hash_text(hash_text(key->code, key->symbol), key->key);
    char *directory = rule_directory(key);
    char *path =
        directory ? text_format("%s/" HASH_FORMAT ".%s", directory, hash, extension) : NULL;
    free(directory);
    return path;
}

static char *code_path(uint64_t hash)
{
    return text_format("%s/code/" HASH_FORMAT ".bin", root, hash);
}

static bool refuse(const char *path, const char *fault)
{
    log_line(log_warn_once(NULL, "cache read"), "ignoring the cache file %s: %s", path, fault);
    return false;
}

static bool is_trusted(const char *path)
{
    return !permissions_anyone_can_write(path) || refuse(path, "anyone can write to it");
}

static bool read_code(uint64_t hash, struct blob *code)
{
    size_t skipped = strlen(CODE_HEADER);
    char *path = code_path(hash);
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

uint64_t cache_checksum(json_object *record)
{
    static const char *const names[] = {"symbol", "key",      "declined", "winner",
                                        "params", "function", "image"};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = record_print(record_get(record, names[i]));
        hash = hash_text(hash, text ? text : "");
    }
    return hash;
}

static bool read_decision(const char *path, struct message *decision)
{
    *decision = MESSAGE_EMPTY;
    if (!is_trusted(path))
        return false;
    struct blob file;
    if (file_read(path, &file) < 0)
        return errno != ENOENT && errno != ENOTDIR && refuse(path, strerror(errno));
    json_object *record = decision->record = record_parse(file.data);
    blob_clear(&file);
    bool found = true;
    if (record && record_integer(record, "format") != CACHE_FORMAT)
        found = refuse(path, "its format is not one that this version knows");
    else if (!record || record_hash(record, "checksum") != cache_checksum(record))
        found = refuse(path, "it is damaged");
    else if (record_get(record, "image"))
        found = read_code(record_hash(record, "image"), &decision->blob);
    if (!found)
        message_clear(decision);
    return found;
}

bool cache_load(const struct cache_key *key, struct message *decision)
{
    char *path = key_path(key, "json");
    bool found = path && read_decision(path, decision);
    free(path);
    if (found && (strcmp(record_text_or(decision->record, "symbol", ""), key->symbol) != 0 ||
                  strcmp(record_text_or(decision->record, "key", ""), key->key) != 0)) {
        message_clear(decision);
        found = false;
    }
    return found;
}

void cache_visit(const struct cache_key *key, void (*visit)(const struct message *, void *),
                 void *argument)
{
    char *directory = rule_directory(key);
    DIR *listing = directory ? opendir(directory) : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!text_ends_with(entry->d_name, ".json"))
            continue;
        char *path = text_path(directory, entry->d_name);
        struct message decision;
        if (path && read_decision(path, &decision)) {
            visit(&decision, argument);
            message_clear(&decision);
        }
        free(path);
    }
    if (listing)
        closedir(listing);
    free(directory);
}

static int make_parent(char *path)
{
    char *slash = strrchr(path, '/');
    *slash = '\0';
    int result = file_make_directories(path, directory_mode);
    *slash = '/';
    return result;
}

static bool write_file(char *path, const char *header, const void *body, size_t size)
{
    return path && header && make_parent(path) == 0 &&
           file_publish(path, file_mode(), header, body, size) == 0;
}

/* Takes the path over. */
static bool publish(char *path, const char *header, const void *body, size_t size)
{
    bool done = write_file(path, header, body, size);
    if (!done)
        log_line(log_warn_once(NULL, "cache write"),
                 "cannot write to the cache %s: %s; the next run will tune again", root,
                 strerror(errno));
    free(path);
    return done;
}

json_object *cache_describe(const struct cache_key *key)
{
    json_object *record = json_object_new_object();
    record_put_integer(record, "format", CACHE_FORMAT);
    record_put_text(record, "gpu", key->gpu);
    record_put_text(record, "rule", key->rule->name);
    record_put_text(record, "policy", key->rule->file);
    record_put_text(record, "symbol", key->symbol);
    record_put_hash(record, "code", key->code);
    record_put_text(record, "key", key->key);
    record_put_flag(record, "deterministic", options_get()->deterministic);
    record_put_integer(record, "time_s", time(NULL));
    return record;
}

/* Null unless the file is there, whole and of this format. */
static json_object *read_quietly(const char *path)
{
    struct blob file;
    if (!path || file_read(path, &file) < 0)
        return NULL;
    json_object *record = record_parse(file.data);
    blob_clear(&file);
    if (record_integer(record, "format") == CACHE_FORMAT)
        return record;
    json_object_put(record);
    return NULL;
}

static void write_note(char *path, const struct cache_key *key, const char *reason, bool in_graph)
{
    json_object *note = cache_describe(key);
    record_put_text(note, "declined", reason);
    if (in_graph)
        record_put_flag(note, "graph_launches", true);
    write_file(path, record_print(note), "\n", 1);
    json_object_put(note);
}

/* A null reason takes the decline out of the note. */
static void revise_decline(const struct cache_key *key, const char *reason)
{
    char *path = key_path(key, "note");
    json_object *note = read_quietly(path);
    bool in_graph = record_flag(note, "graph_launches");
    if (path && !reason && !in_graph)
        unlink(path);
    else if (strcmp(record_text_or(note, "declined", ""), reason ? reason : "") != 0)
        write_note(path, key, reason, in_graph);
    json_object_put(note);
    free(path);
}

void cache_note_decline(const struct cache_key *key, const char *reason)
{
    char *path = key_path(key, "json");
    json_object *decision = read_quietly(path);
    if (!decision)
        revise_decline(key, reason);
    json_object_put(decision);
    free(path);
}

void cache_note_graph(const struct cache_key *key)
{
    char *path = key_path(key, "note");
    json_object *note = read_quietly(path);
    if (!record_flag(note, "graph_launches"))
        write_note(path, key, record_text(note, "declined"), true);
    json_object_put(note);
    free(path);
}

static json_object *describe(const struct cache_key *key, json_object *decision)
{
    static const char *const kept[] = {"declined",   "quiet",         "winner",    "params",
                                       "function",   "original_us",   "winner_us", "tuning_ms",
                                       "candidates", "uniform_inputs"};
    json_object *record = cache_describe(key);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        record_share(record, kept[i], decision);
    return record;
}

bool cache_store(const struct cache_key *key, const struct message *decision)
{
    if (!has_root())
        return false;
    const struct blob *code = &decision->blob;
    json_object *record = describe(key, decision->record);
    bool stored = true;
    if (code->size) {
        uint64_t hash = hash_bytes(0, code->data, code->size);
        record_put_hash(record, "image", hash);
        stored = publish(code_path(hash), CODE_HEADER, code->data, code->size);
    }
    record_put_hash(record, "checksum", cache_checksum(record));
    stored = stored && publish(key_path(key, "json"), record_print(record), "\n", 1);
    json_object_put(record);
    if (stored)
        revise_decline(key, NULL);
    return stored;
}

bool cache_keep(const struct cache_key *key, const struct message *decision)
{
    json_object *record = decision->record;
    /* A source that was edited meanwhile is not the one that the cache's key stands for. */
    return record_flag(record, "lasting") && record_hash(record, "sources") == key->sources &&
           cache_store(key, decision);
}

char *cache_captures_directory(void)
{
    return has_root() ? text_path(root, "captures") : NULL;
}

static char *capture_path(const struct cache_key *key, const char *suffix)
{
    uint64_t facts[] = {key->rule->fingerprint, key->code};
    uint64_t hash = hash_text(hash_bytes(0, facts, sizeof facts), key->gpu);
    hash = hash_text(hash_text(hash, key->symbol), key->key);
    return has_root() ? text_format("%s/captures/" HASH_FORMAT "%s", root, hash, suffix) : NULL;
}

char *cache_capture_path(const struct cache_key *key)
{
    return capture_path(key, CACHE_CAPTURE_SUFFIX);
}

int cache_prepare_captures(void)
{
    char *directory = cache_captures_directory();
    int result = directory ? file_make_directories(directory, directory_mode) : -1;
    free(directory);
    return result;
}

unsigned cache_wanted_launch(const struct cache_key *key)
{
    char *path = capture_path(key, ".later");
    json_object *wish = read_quietly(path);
    int64_t launch = record_integer(wish, "launch");
    json_object_put(wish);
    free(path);
    return launch > 1 && launch <= INT32_MAX ? (unsigned)launch : 1;
}

bool cache_want_launch(const struct cache_key *key, unsigned launch)
{
    char *path = capture_path(key, ".later");
    json_object *wish = cache_describe(key);
    record_put_integer(wish, "launch", launch);
    bool done = write_file(path, record_print(wish), "\n", 1);
    json_object_put(wish);
    free(path);
    return done;
}

void cache_lock_open(struct cache_lock *lock, const struct cache_key *key)
{
    *lock = (struct cache_lock){.descriptor = -1, .path = key_path(key, "lock")};
    if (lock->path && make_parent(lock->path) == 0)
        lock->descriptor = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, file_mode());
    if (lock->descriptor >= 0)
        (void)fchmod(lock->descriptor, file_mode());
}

bool cache_lock_try(const struct cache_lock *lock)
{
    return lock->descriptor < 0 || flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0 ||
           (errno != EWOULDBLOCK && errno != EINTR);
}

void cache_lock_close(struct cache_lock *lock, bool decided)
{
    if (lock->descriptor >= 0) {
        if (decided)
            unlink(lock->path);
        /* Closing is not enough: a child forked meanwhile has the descriptor too. */
        flock(lock->descriptor, LOCK_UN);
        close(lock->descriptor);
    }
    free(lock->path);
    *lock = (struct cache_lock){.descriptor = -1};
}
