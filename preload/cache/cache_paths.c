#include "preload/cache/cache_paths.h"

#include "policy/base/file.h"
#include "policy/base/hash.h"
#include "preload/common/log.h"
#include "preload/common/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool cache_anyone_can_write(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_mode & S_IWOTH;
}

static int check_folder(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return 0;
    if (status.st_mode & S_IWOTH)
        return error_set(error,
                         "anyone can put code in %s, so the cache is not used; run chmod o-w on it "
                         "or choose another KTUNE_CACHE_DIR",
                         path);
    if (status.st_uid != geteuid() && status.st_uid != 0 && !options_get()->cache_is_chosen)
        return error_set(error,
                         "%s belongs to another user, so the cache is not used; if you trust them, "
                         "name the cache in KTUNE_CACHE_DIR",
                         path);
    return 0;
}

static int check_inside(const char *folder, const char *name, struct error *error)
{
    char *path = text_path(folder, name);
    int result = path ? check_folder(path, error) : error_no_memory(error);
    free(path);
    return result;
}

/* Each rule has a folder there. */
static int check_decisions(const char *root, struct error *error)
{
    char *folder = text_path(root, "decisions");
    if (!folder)
        return error_no_memory(error);
    int result = check_folder(folder, error);
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; result == 0 && listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            result = check_inside(folder, entry->d_name, error);
    if (listing)
        closedir(listing);
    free(folder);
    return result;
}

int cache_check_permissions(const char *root, struct error *error)
{
    if (check_folder(root, error) < 0 || check_inside(root, "code", error) < 0 ||
        check_inside(root, "captures", error) < 0 || check_inside(root, "ptx", error) < 0)
        return -1;
    return check_decisions(root, error);
}

#define RECORD_START "{\"format\":"

const struct cache_file_form cache_file_forms[] = {
    [CACHE_FILE_DECISION] = {"decisions", ".json", RECORD_START},
    [CACHE_FILE_NOTE] = {"decisions", ".note", RECORD_START},
    [CACHE_FILE_LOCK] = {"decisions", ".lock", ""},
    [CACHE_FILE_USAGE] = {"usage", ".json", RECORD_START},
    [CACHE_FILE_GPU_LOCK] = {"usage", ".lock", ""},
    [CACHE_FILE_CODE] = {"code", ".bin", "ktune code "},
    [CACHE_FILE_PTX] = {"ptx", ".bin", "ktune ptx "},
    [CACHE_FILE_CAPTURE] = {"captures", ".capture", "ktune capture "},
    [CACHE_FILE_WANTED_LAUNCH] = {"captures", ".later", RECORD_START},
};

static char *root;
/* A folder that the user made for a group gives its modes to all inside. */
static mode_t directory_mode = S_IRWXU;

static const char *given_root;

static void find_root(void)
{
    const char *name = options_get()->cache_dir;
    if (!name && !given_root) {
        log_line(LOG_WARN, "decisions are not kept: set KTUNE_CACHE_DIR or HOME");
        return;
    }
    root = given_root ? strdup(given_root) : paths_expand(name);
    struct stat status;
    if (!root || stat(root, &status) < 0)
        return;
    directory_mode = S_IRWXU | (status.st_mode & (S_ISGID | S_IRWXG | S_IROTH | S_IXOTH));
    struct error error = {0};
    if (cache_check_permissions(root, &error) < 0) {
        log_line(LOG_WARN, "%s", error_text(&error));
        error_clear(&error);
        free(root);
        root = NULL;
    }
}

const char *cache_root(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_root);
    return root;
}

void cache_use_root(const char *path)
{
    given_root = path;
    cache_root();
    given_root = NULL;
}

uint64_t cache_folder(const struct cache_key *key, bool deterministic)
{
    uint64_t facts[] = {key->rule->fingerprint, key->sources, deterministic};
    return hash_text(hash_bytes(0, facts, sizeof facts), key->gpu);
}

static bool is_with_captures(enum cache_file_kind kind)
{
    return kind == CACHE_FILE_CAPTURE || kind == CACHE_FILE_WANTED_LAUNCH;
}

char *cache_directory(const struct cache_key *key, enum cache_file_kind kind)
{
    const char *folder = cache_file_forms[kind].folder;
    if (!cache_root())
        return NULL;
    if (kind == CACHE_FILE_CODE || kind == CACHE_FILE_USAGE || kind == CACHE_FILE_GPU_LOCK ||
        kind == CACHE_FILE_PTX || is_with_captures(kind))
        return text_path(root, folder);
    return text_format("%s/%s/" HASH_FORMAT, root, folder,
                       cache_folder(key, options_get()->deterministic));
}

static char *path_of(const struct cache_key *key, enum cache_file_kind kind, uint64_t hash)
{
    char *directory = cache_directory(key, kind);
    char *path = directory ? text_format("%s/" HASH_FORMAT "%s", directory, hash,
                                         cache_file_forms[kind].ending)
                           : NULL;
    free(directory);
    return path;
}

char *cache_path(const struct cache_key *key, enum cache_file_kind kind)
{
    uint64_t facts[] = {key->rule->fingerprint, key->code};
    uint64_t hash = is_with_captures(kind) ? hash_text(hash_bytes(0, facts, sizeof facts), key->gpu)
                                           : key->code;
    return path_of(key, kind, hash_text(hash_text(hash, key->symbol), key->key));
}

char *cache_code_path(uint64_t hash)
{
    return path_of(NULL, CACHE_FILE_CODE, hash);
}

char *cache_ptx_path(uint64_t cubin_hash)
{
    return path_of(NULL, CACHE_FILE_PTX, cubin_hash);
}

char *cache_usage_path(uint64_t hash)
{
    return path_of(NULL, CACHE_FILE_USAGE, hash);
}

bool cache_make_parent(char *path)
{
    char *slash = path ? strrchr(path, '/') : NULL;
    if (!slash)
        return false;
    *slash = '\0';
    int result = file_make_directories(path, directory_mode);
    *slash = '/';
    return result == 0;
}

bool cache_write(char *path, const char *header, const void *body, size_t size)
{
    return header && cache_make_parent(path) &&
           file_publish(path, directory_mode & DEFFILEMODE, header, body, size) == 0;
}

char *cache_gpu_lock_path(const void *uuid, size_t size)
{
    return path_of(NULL, CACHE_FILE_GPU_LOCK, hash_bytes(0, uuid, size));
}

void cache_lock_open(struct cache_lock *lock, const struct cache_key *key)
{
    cache_lock_open_path(lock, cache_path(key, CACHE_FILE_LOCK));
}

void cache_lock_open_path(struct cache_lock *lock, char *path)
{
    *lock = (struct cache_lock){.descriptor = -1, .path = path};
    mode_t mode = directory_mode & DEFFILEMODE;
    if (cache_make_parent(lock->path))
        lock->descriptor = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, mode);
    if (lock->descriptor >= 0)
        (void)fchmod(lock->descriptor, mode);
}

bool cache_lock_try(const struct cache_lock *lock)
{
    return lock->descriptor < 0 || flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0 ||
           (errno != EWOULDBLOCK && errno != EINTR);
}

void cache_lock_ask(const struct cache_lock *lock)
{
    futimens(lock->descriptor, NULL);
}

int64_t cache_lock_asked_ns(int descriptor)
{
    struct stat status;
    return descriptor >= 0 && fstat(descriptor, &status) == 0
               ? status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec
               : 0;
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
