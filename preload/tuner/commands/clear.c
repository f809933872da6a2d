#include "preload/common/capture_file.h"
#include "preload/tuner/commands/commands.h"
#include "preload/tuner/review/inventory.h"
#include "preload/tuner/review/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

/* A draft that is younger may still be published. */
#define DRAFT_LIFE_S 3600

static const char help[] =
    "usage: ktune clear [OPTION...] [RULE]\n"
    "\n"
    "Forgets all decisions, or those of the rule that `ktune report` calls RULE, so that they are\n"
    "tuned again. Their notes go too, and compiled code that no decision needs. Files that are "
    "not\n"
    "ktune's stay.\n"
    "Exits with 0, with 1 if RULE has nothing or a file resists, and with 2 for wrong usage.\n";

struct clearing {
    const char *rule; /* Null for all. */
    const char *with_captures;
    struct inventory inventory;
    size_t removed[ITEM_KIND_COUNT];
    size_t captures_kept;
    bool failed;
};

/* An item that is gone no longer has its record. */
static void remove_item(struct clearing *clearing, struct item *item)
{
    if (unlink(item->path) < 0 && errno != ENOENT) {
        fprintf(stderr, "ktune clear: cannot remove %s: %s\n", item->path, strerror(errno));
        clearing->failed = true;
        return;
    }
    clearing->removed[item->kind]++;
    json_object_put(item->record);
    item->record = NULL;
}

static bool is_chosen(const struct clearing *clearing, json_object *record)
{
    return !clearing->rule || strcmp(record_text_or(record, "rule", ""), clearing->rule) == 0;
}

static void clear_capture(struct clearing *clearing, struct item *item)
{
    struct capture_file file;
    struct error error = {0};
    capture_file_open(&file, item->path, &error);
    bool chosen = is_chosen(clearing, file.record);
    capture_file_close(&file);
    error_clear(&error);
    if (chosen && clearing->with_captures)
        remove_item(clearing, item);
    else
        clearing->captures_kept += chosen;
}

/* One that is held belongs to a tuning that is under way. */
static void clear_lock(struct clearing *clearing, struct item *item)
{
    int descriptor = open(item->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        remove_item(clearing, item);
    close(descriptor);
}

static bool is_unwanted(const struct clearing *clearing, const struct item *item)
{
    if (item->kind == ITEM_DRAFT)
        return !clearing->rule && time(NULL) - item->status.st_mtime > DRAFT_LIFE_S;
    if (item->kind == ITEM_WANTED_LAUNCH)
        return clearing->with_captures && is_chosen(clearing, item->record);
    return item_is_outcome(item) && is_chosen(clearing, item->record);
}

static void clear_item(struct clearing *clearing, struct item *item)
{
    if (item->kind == ITEM_CAPTURE)
        clear_capture(clearing, item);
    else if (item->kind == ITEM_LOCK && !clearing->rule)
        clear_lock(clearing, item);
    else if (is_unwanted(clearing, item))
        remove_item(clearing, item);
}

static bool is_needed(const struct inventory *inventory, const struct item *code)
{
    for (size_t i = 0; i < inventory->count; i++) {
        json_object *record = inventory->items[i].record;
        if (record_text(record, "image") && record_hash(record, "image") == code->hash)
            return true;
    }
    return false;
}

static void clear_items(struct clearing *clearing)
{
    struct inventory *inventory = &clearing->inventory;
    for (size_t i = 0; i < inventory->count; i++)
        clear_item(clearing, &inventory->items[i]);
    /* A decision that could not be read may need any code. */
    for (size_t i = 0; !inventory->faults.count && i < inventory->count; i++)
        if (inventory->items[i].kind == ITEM_CODE && !is_needed(inventory, &inventory->items[i]))
            remove_item(clearing, &inventory->items[i]);
    /* This fails, as it should, for those that still hold anything. */
    for (size_t i = 0; i < inventory->folders.count; i++)
        rmdir(inventory->folders.items[i]);
}

static void print_removed(const struct clearing *clearing, const char *lead, enum item_kind kind,
                          const char *noun)
{
    size_t count = clearing->removed[kind];
    printf("%s%zu %s%s", lead, count, noun, usage_plural(count));
}

static int conclude(const struct clearing *clearing)
{
    const size_t *removed = clearing->removed;
    bool failed = inventory_complain(&clearing->inventory, "clear") || clearing->failed;
    if (!failed && clearing->rule && !clearing->captures_kept &&
        !(removed[ITEM_DECISION] + removed[ITEM_NOTE] + removed[ITEM_CAPTURE])) {
        fprintf(stderr,
                "ktune clear: %s has nothing for a rule '%s'; `ktune report` shows the names\n",
                clearing->inventory.root, clearing->rule);
        return 1;
    }
    print_removed(clearing, "Removed ", ITEM_DECISION, "decision");
    print_removed(clearing, ", ", ITEM_NOTE, "note");
    if (clearing->with_captures)
        print_removed(clearing, ", ", ITEM_CAPTURE, "capture");
    print_removed(clearing, " and ", ITEM_CODE, "compiled kernel");
    printf(" from %s\n", clearing->inventory.root);
    if (clearing->captures_kept)
        printf("Kept %zu capture%s; --captures removes those too\n", clearing->captures_kept,
               usage_plural(clearing->captures_kept));
    return failed;
}

int command_clear(int argc, char **argv)
{
    struct clearing clearing = {0};
    const struct flag flags[] = {
        {"captures", 0, NULL, "also remove the captures, or RULE's", &clearing.with_captures},
        {0},
    };
    const struct usage usage = {"ktune clear", help, flags};
    int status = usage_read(&usage, argc, argv, 1);
    if (status != USAGE_GO_ON)
        return status;
    clearing.rule = argv[1];
    if (clearing.rule && !*clearing.rule)
        return flags_refuse(&usage, "the rule's name is empty");
    struct error error = {0};
    status = 1;
    if (inventory_take(&clearing.inventory, &error) == 0) {
        clear_items(&clearing);
        status = conclude(&clearing);
    } else {
        fprintf(stderr, "ktune clear: %s\n", error_text(&error));
    }
    inventory_clear(&clearing.inventory);
    error_clear(&error);
    return usage_finish(&usage, status);
}
