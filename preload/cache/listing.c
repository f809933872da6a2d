#include "preload/cache/listing.h"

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
#define LONGEST_START 16
#define AS_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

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

static bool starts_with_hash(const char *name)
{
    return strspn(name, "0123456789abcdef") == HASH_DIGITS;
}

/* What follows the hash that the file's name begins with, or null. */
static const char *after_hash(const char *path, uint64_t *hash)
{
    const char *name = strrchr(path, '/') + 1;
    if (!starts_with_hash(name))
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

static void add_listed(struct cache_listing *listing, struct cache_file file, const char *path)
{
    struct cache_file *files = reallocarray(listing->files, listing->count + 1, sizeof *files);
    if (files)
        listing->files = files;
    if (!files || !(file.path = strdup(path))) {
        listing->faults.failed = true;
        return;
    }
    if ((cache_file_is_decision_or_note(&file) || file.kind == CACHE_FILE_WANTED_LAUNCH) &&
        cache_entry_load(&file.entry, path) < 0)
        note_fault(listing, path);
    if (file.kind == CACHE_FILE_USAGE)
        usage_load(&file.usage, path);
    files[listing->count++] = file;
}

static void add_file(struct cache_listing *listing, const char *path, uint64_t folder,
                     const char *top)
{
    struct cache_file file = {.folder = folder};
    const char *ending = after_hash(path, &file.hash);
    for (enum cache_file_kind kind = 0; ending && kind < CACHE_FILE_PARTIAL; kind++) {
        const struct cache_file_form *form = &cache_file_forms[kind];
        const char *rest = strcmp(form->folder, top) == 0 ? text_after(ending, form->ending) : NULL;
        if (!rest || (*rest && (kind == CACHE_FILE_LOCK || fnmatch(".??????", rest, 0) != 0)))
            continue;
        file.kind = *rest ? CACHE_FILE_PARTIAL : kind;
        if (lstat(path, &file.status) < 0)
            note_fault(listing, path);
        else if (S_ISREG(file.status.st_mode) && starts_with(listing, path, form->start))
            add_listed(listing, file, path);
    }
}

static void add_files(struct cache_listing *listing, const char *directory, uint64_t folder,
                      const char *top)
{
    struct text_list paths = {0};
    list_folder(listing, directory, &paths);
    for (size_t i = 0; i < paths.count; i++)
        add_file(listing, paths.items[i], folder, top);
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
        add_files(listing, path, folder, "decisions");
    }
    text_list_clear(&paths);
}

int cache_listing_read(struct cache_listing *listing, struct error *error)
{
    *listing = (struct cache_listing){0};
    const struct options *options = options_get();
    /* The options then name the default, which the user did not mean. */
    if (options->cache_problem)
        return error_set(error, "%s", options->cache_problem);
    if (!options->cache_dir)
        return error_set(error, "there is no cache; set KTUNE_CACHE_DIR or HOME");
    if (!(listing->root = paths_expand(options->cache_dir)))
        return error_no_memory(error);
    struct stat status;
    if (stat(listing->root, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_set(error, "the cache %s is not a folder; choose another KTUNE_CACHE_DIR",
                         listing->root);
    add_files(listing, "captures", 0, "captures");
    add_files(listing, "code", 0, "code");
    add_rules(listing);
    add_files(listing, "ptx", 0, "ptx");
    add_files(listing, "usage", 0, "usage");
    return listing->faults.failed || listing->folders.failed ? error_no_memory(error) : 0;
}

/* Closes the descriptor. `depth` is how many levels of folders below it count too. */
static uint64_t folder_size(int descriptor, unsigned depth)
{
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    uint64_t size = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat status;
        if (!starts_with_hash(entry->d_name) ||
            fstatat(descriptor, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (S_ISREG(status.st_mode))
            size += (uint64_t)status.st_size;
        else if (S_ISDIR(status.st_mode) && depth)
            size += folder_size(openat(descriptor, entry->d_name, AS_FOLDER), depth - 1);
    }
    if (folder)
        closedir(folder);
    else if (descriptor >= 0)
        close(descriptor);
    return size;
}

uint64_t cache_size(const char *root)
{
    int top = open(root, AS_FOLDER);
    if (top < 0)
        return 0;
    uint64_t size = folder_size(openat(top, "captures", AS_FOLDER), 0) +
                    folder_size(openat(top, "code", AS_FOLDER), 0) +
                    folder_size(openat(top, "decisions", AS_FOLDER), 1) +
                    folder_size(openat(top, "ptx", AS_FOLDER), 0) +
                    folder_size(openat(top, "usage", AS_FOLDER), 0);
    close(top);
    return size;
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
        cache_entry_clear(&listing->files[i].entry);
        usage_clear(&listing->files[i].usage);
    }
    free(listing->files);
    free(listing->root);
    text_list_clear(&listing->folders);
    text_list_clear(&listing->faults);
}
