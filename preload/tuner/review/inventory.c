#include "preload/tuner/review/inventory.h"

#include "preload/common/cache.h"
#include "preload/common/options.h"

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
    enum item_kind kind;
    const char *start;
};

static const struct form rule_forms[] = {
    {".json", ITEM_DECISION, RECORD_START},
    {".note", ITEM_NOTE, RECORD_START},
    {".lock", ITEM_LOCK, ""},
    {".@(json|note).??????", ITEM_DRAFT, RECORD_START},
    {0},
};

static const struct form code_forms[] = {
    {".bin", ITEM_CODE, CODE_START},
    {".bin.??????", ITEM_DRAFT, CODE_START},
    {0},
};

static const struct form capture_forms[] = {
    {CACHE_CAPTURE_SUFFIX, ITEM_CAPTURE, CAPTURE_START},
    {CACHE_CAPTURE_SUFFIX ".??????", ITEM_DRAFT, CAPTURE_START},
    {".later", ITEM_WANTED_LAUNCH, RECORD_START},
    {".later.??????", ITEM_DRAFT, RECORD_START},
    {0},
};

static void note_fault(struct inventory *inventory, const char *path)
{
    if (errno != ENOENT)
        text_list_add(&inventory->faults, text_format("cannot read %s: %s", path, strerror(errno)));
}

/* A folder that does not exist is empty. */
static void list_folder(struct inventory *inventory, const char *folder, struct text_list *paths)
{
    char *directory = text_path(inventory->root, folder);
    struct dirent **entries = NULL;
    int count = directory ? scandir(directory, &entries, NULL, alphasort) : -1;
    if (count < 0)
        note_fault(inventory, directory ? directory : folder);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            text_list_add(paths, text_path(directory, entries[i]->d_name));
        free(entries[i]);
    }
    inventory->faults.failed |= paths->failed;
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
static bool starts_with(struct inventory *inventory, const char *path, const char *start)
{
    char bytes[LONGEST_START];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    ssize_t count = descriptor < 0 ? -1 : read(descriptor, bytes, sizeof bytes);
    if (count < 0)
        note_fault(inventory, path);
    if (descriptor >= 0)
        close(descriptor);
    size_t length = strlen(start);
    return count == 0 || (count > 0 && length &&
                          !memcmp(bytes, start, (size_t)count < length ? (size_t)count : length));
}

static json_object *read_record(struct inventory *inventory, const char *path)
{
    struct blob file;
    if (file_read(path, &file) < 0) {
        note_fault(inventory, path);
        return NULL;
    }
    json_object *record = record_parse(file.data);
    blob_clear(&file);
    if (record_integer(record, "format") == CACHE_FORMAT && record_text(record, "rule"))
        return record;
    json_object_put(record);
    return NULL;
}

static void add_item(struct inventory *inventory, struct item item, const char *path)
{
    struct item *items = reallocarray(inventory->items, inventory->count + 1, sizeof *items);
    if (items)
        inventory->items = items;
    if (!items || !(item.path = strdup(path))) {
        inventory->faults.failed = true;
        return;
    }
    if (item.kind == ITEM_DECISION || item.kind == ITEM_NOTE || item.kind == ITEM_WANTED_LAUNCH)
        item.record = read_record(inventory, path);
    items[inventory->count++] = item;
}

static void add_file(struct inventory *inventory, const char *path, uint64_t folder,
                     const struct form *form)
{
    struct item item = {.folder = folder};
    const char *ending = after_hash(path, &item.hash);
    while (ending && form->ending && fnmatch(form->ending, ending, FNM_EXTMATCH) != 0)
        form++;
    if (!ending || !form->ending)
        return;
    item.kind = form->kind;
    if (lstat(path, &item.status) < 0)
        note_fault(inventory, path);
    else if (S_ISREG(item.status.st_mode) && starts_with(inventory, path, form->start))
        add_item(inventory, item, path);
}

static void add_files(struct inventory *inventory, const char *directory, uint64_t folder,
                      const struct form *forms)
{
    struct text_list paths = {0};
    list_folder(inventory, directory, &paths);
    for (size_t i = 0; i < paths.count; i++)
        add_file(inventory, paths.items[i], folder, forms);
    text_list_clear(&paths);
}

static void add_rules(struct inventory *inventory)
{
    struct text_list paths = {0};
    list_folder(inventory, "decisions", &paths);
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        uint64_t folder;
        const char *ending = after_hash(path, &folder);
        struct stat status;
        if (!ending || *ending || lstat(path, &status) < 0 || !S_ISDIR(status.st_mode))
            continue;
        text_list_add(&inventory->folders, strdup(path));
        add_files(inventory, path, folder, rule_forms);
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

int inventory_take(struct inventory *inventory, struct error *error)
{
    *inventory = (struct inventory){0};
    const char *name = find_name(error);
    if (!name)
        return -1;
    if (!(inventory->root = options_path(name)))
        return error_no_memory(error);
    struct stat status;
    if (stat(inventory->root, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_set(error, "the cache %s is not a folder; choose another KTUNE_CACHE_DIR",
                         inventory->root);
    add_files(inventory, "captures", 0, capture_forms);
    add_files(inventory, "code", 0, code_forms);
    add_rules(inventory);
    return inventory->faults.failed || inventory->folders.failed ? error_no_memory(error) : 0;
}

int inventory_complain(const struct inventory *inventory, const char *command)
{
    for (size_t i = 0; i < inventory->faults.count; i++)
        fprintf(stderr, "ktune %s: %s\n", command, inventory->faults.items[i]);
    return inventory->faults.count > 0;
}

void inventory_clear(struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++) {
        free(inventory->items[i].path);
        json_object_put(inventory->items[i].record);
    }
    free(inventory->items);
    free(inventory->root);
    text_list_clear(&inventory->folders);
    text_list_clear(&inventory->faults);
}
