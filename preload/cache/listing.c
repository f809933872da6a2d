#include "preload/cache/listing.h"

#include "preload/cache/store.h"
#include "preload/common/options.h"
#include "preload/common/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HASH_DIGITS 16
#define RECORD_START "{\"format\":"
#define CODE_START "ktune code "
#define CAPTURE_START "ktune capture "
#define LONGEST_START 16

struct form {
    const char *ending; /* A pattern for what follows the hash in the name. */
    enum cache_file_kind kind;
    const char *start;
};

static const struct form rule_forms[] = {
    {".json", CACHE_FILE_DECISION, RECORD_START},
    {".note", CACHE_FILE_NOTE, RECORD_START},
    {".lock", CACHE_FILE_LOCK, ""},
    {".@(json|note).??????", CACHE_FILE_PARTIAL, RECORD_START},
    {0},
};

static const struct form code_forms[] = {
    {".bin", CACHE_FILE_CODE, CODE_START},
    {".bin.??????", CACHE_FILE_PARTIAL, CODE_START},
    {0},
};

static const struct form capture_forms[] = {
    {CACHE_CAPTURE_SUFFIX, CACHE_FILE_CAPTURE, CAPTURE_START},
    {CACHE_CAPTURE_SUFFIX ".??????", CACHE_FILE_PARTIAL, CAPTURE_START},
    {".later", CACHE_FILE_WANTED_LAUNCH, RECORD_START},
    {".later.??????", CACHE_FILE_PARTIAL, RECORD_START},
    {0},
};

static void note_fault(struct cache_listing *listing, const char *path)
{
    if (errno != ENOENT)
        text_list_add(&listing->faults, text_format("cannot read %s: %s", path, strerror(errno)));
}

/* A folder that does not exist is empty. */
static void list_folder(struct cache_listing *listing, const char *folder, struct text_list *paths)
{
    char *directory = text_path(listing->root, folder);
    struct dirent **entries = NULL;
    int count = directory ? scandir(directory, &entries, NULL, alphasort) : -1;
    if (count < 0)
        note_fault(listing, directory ? directory : folder);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            text_list_add(paths, text_path(directory, entries[i]->d_name));
        free(entries[i]);
    }
    listing->faults.failed |= paths->failed;
    free(entries);
    free(directory);
}

/* What follows the hash that the file's name begins with, or null. */
static const char *after_hash(const char *path, uint64_t *hash)
{
    const char *name = strrchr(path, '/') + 1;
    if (strspn(name, "0123456789abcdef") != HASH_DIGITS)
        return NULL;
    *hash = strtoull(name, NULL, 16);
    return name + HASH_DIGITS;
}

/* A file that was cut short within these bytes counts too. */
static bool starts_with(struct cache_listing *listing, const char *path, const char *start)
{
    char bytes[LONGEST_START];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    ssize_t count = descriptor < 0 ? -1 : read(descriptor, bytes, sizeof bytes);
    if (count < 0)
        note_fault(listing, path);
    if (descriptor >= 0)
        close(descriptor);
    size_t length = strlen(start);
    return count == 0 || (count > 0 && length &&
                          !memcmp(bytes, start, (size_t)count < length ? (size_t)count : length));
}

static json_object *read_record(struct cache_listing *listing, const char *path)
{
    struct blob contents;
    if (file_read(path, &contents) < 0) {
        note_fault(listing, path);
        return NULL;
    }
    json_object *record = record_parse(contents.data);
    blob_clear(&contents);
    if (record_integer(record, "format") == CACHE_FORMAT && record_text(record, "rule"))
        return record;
    json_object_put(record);
    return NULL;
}

static void add_listed(struct cache_listing *listing, struct cache_file file, const char *path)
{
    struct cache_file *files = reallocarray(listing->files, listing->count + 1, sizeof *files);
    if (files)
        listing->files = files;
    if (!files || !(file.path = strdup(path))) {
        listing->faults.failed = true;
        return;
    }
    if (file.kind == CACHE_FILE_DECISION || file.kind == CACHE_FILE_NOTE ||
        file.kind == CACHE_FILE_WANTED_LAUNCH)
        file.record = read_record(listing, path);
    files[listing->count++] = file;
}

static void add_file(struct cache_listing *listing, const char *path, uint64_t folder,
                     const struct form *form)
{
    struct cache_file file = {.folder = folder};
    const char *ending = after_hash(path, &file.hash);
    while (ending && form->ending && fnmatch(form->ending, ending, FNM_EXTMATCH) != 0)
        form++;
    if (!ending || !form->ending)
        return;
    file.kind = form->kind;
    if (lstat(path, &file.status) < 0)
        note_fault(listing, path);
    else if (S_ISREG(file.status.st_mode) && starts_with(listing, path, form->start))
        add_listed(listing, file, path);
}

static void add_files(struct cache_listing *listing, const char *directory, uint64_t folder,
                      const struct form *forms)
{
    struct text_list paths = {0};
    list_folder(listing, directory, &paths);
    for (size_t i = 0; i < paths.count; i++)
        add_file(listing, paths.items[i], folder, forms);
    text_list_clear(&paths);
}

static void add_rules(struct cache_listing *listing)
{
    struct text_list paths = {0};
    list_folder(listing, "decisions", &paths);
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        uint64_t folder;
        const char *ending = after_hash(path, &folder);
        struct stat status;
        if (!ending || *ending || lstat(path, &status) < 0 || !S_ISDIR(status.st_mode))
            continue;
        text_list_add(&listing->folders, strdup(path));
        add_files(listing, path, folder, rule_forms);
    }
    text_list_clear(&paths);
}

/* Where KTUNE_CACHE_DIR is invalid the options name the default, which the user did not mean. */
static const char *find_name(struct error *error)
{
    const struct options *options = options_get();
    for (size_t i = 0; i < options->problems.count; i++) {
        const char *problem = options->problems.items[i];
        if (text_after(problem, "KTUNE_CACHE_DIR=")) {
            error_format(error, "%.*s", (int)(strrchr(problem, ';') - problem), problem);
            return NULL;
        }
    }
    if (!options->cache_dir)
        error_format(error, "there is no cache; set KTUNE_CACHE_DIR or HOME");
    return options->cache_dir;
}

int cache_listing_read(struct cache_listing *listing, struct error *error)
{
    *listing = (struct cache_listing){0};
    const char *name = find_name(error);
    if (!name)
        return -1;
    if (!(listing->root = paths_expand(name)))
        return error_no_memory(error);
    struct stat status;
    if (stat(listing->root, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_set(error, "the cache %s is not a folder; choose another KTUNE_CACHE_DIR",
                         listing->root);
    add_files(listing, "captures", 0, capture_forms);
    add_files(listing, "code", 0, code_forms);
    add_rules(listing);
    return listing->faults.failed || listing->folders.failed ? error_no_memory(error) : 0;
}

int cache_listing_complain(const struct cache_listing *listing, const char *command)
{
    for (size_t i = 0; i < listing->faults.count; i++)
        fprintf(stderr, "ktune %s: %s\n", command, listing->faults.items[i]);
    return listing->faults.count > 0;
}

void cache_listing_clear(struct cache_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++) {
        free(listing->files[i].path);
        json_object_put(listing->files[i].record);
    }
    free(listing->files);
    free(listing->root);
    text_list_clear(&listing->folders);
    text_list_clear(&listing->faults);
}
