#include "preload/cache/listing.h"
#include "preload/capture/capture_file.h"
#include "preload/cli/auto_policy.h"
#include "preload/cli/commands.h"
#include "preload/cli/flags.h"
#include "preload/cli/format.h"
#include "preload/common/options.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

/* A partial file that is younger may still be published. */
#define PARTIAL_LIFE_S 3600

static const char help[] =
    "usage: ktune clear [OPTION...] [NAME]\n"
    "\n"
    "Forgets all decisions, or those of NAME, so that they are tuned again. NAME is a rule as\n"
    "`ktune report` calls it, or a kernel that the policy `auto` has tuned. Their notes go too, "
    "and\n"
    "compiled code that no decision needs. So does the GPU time that programs have used, unless\n"
    "NAME is a kernel or a rule that is not automatic. Files that are not ktune's stay.\n"
    "Exits with 0, with 1 if NAME has nothing or a file resists, and with 2 for wrong usage.\n";

struct clearing {
    const char *rule; /* Or a kernel. Null for all. */
    const char *with_captures;
    const char *age; /* Null for any. */
    double age_s;
    struct cache_listing listing;
    size_t removed[CACHE_FILE_KIND_COUNT];
    size_t captures_kept;
    size_t too_young;
    bool failed;
};

/* A file that is gone no longer has its entry. */
static void remove_file(struct clearing *clearing, struct cache_file *file)
{
    if (unlink(file->path) < 0 && errno != ENOENT) {
        fprintf(stderr, "ktune clear: cannot remove %s: %s\n", file->path, strerror(errno));
        clearing->failed = true;
        return;
    }
    clearing->removed[file->kind]++;
    cache_entry_clear(&file->entry);
}

static bool is_chosen(const struct clearing *clearing, const struct cache_entry *entry)
{
    return !clearing->rule || auto_policy_is_meant(entry, clearing->rule);
}

/* Only automatic rules go by a program's usage, so clearing another rule leaves that. */
static bool is_usage_chosen(const struct clearing *clearing, const struct program_usage *usage)
{
    for (size_t i = 0; clearing->rule && i < usage->kernel_count; i++)
        if (usage->kernels[i].is_automatic && text_equals(usage->kernels[i].rule, clearing->rule))
            return true;
    return !clearing->rule;
}

/* For a file that would go but for its age. */
static void remove_if_old(struct clearing *clearing, struct cache_file *file)
{
    if (!clearing->age || difftime(time(NULL), file->status.st_mtime) >= clearing->age_s)
        remove_file(clearing, file);
    else
        clearing->too_young++;
}

static bool takes_captures(const struct clearing *clearing)
{
    return clearing->with_captures || clearing->age;
}

static void clear_capture(struct clearing *clearing, struct cache_file *file)
{
    struct capture_file contents;
    struct error error = {0};
    capture_file_open(&contents, file->path, &error);
    bool chosen = is_chosen(clearing, &contents.entry);
    capture_file_close(&contents);
    error_clear(&error);
    if (chosen && takes_captures(clearing))
        remove_if_old(clearing, file);
    else
        clearing->captures_kept += chosen;
}

/* One that is held belongs to a tuning that is under way. */
static void clear_lock(struct clearing *clearing, struct cache_file *file)
{
    int descriptor = open(file->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        remove_file(clearing, file);
    close(descriptor);
}

static bool is_unwanted(const struct clearing *clearing, const struct cache_file *file)
{
    if (file->kind == CACHE_FILE_PARTIAL)
        return !clearing->rule && time(NULL) - file->status.st_mtime > PARTIAL_LIFE_S;
    if (file->kind == CACHE_FILE_USAGE)
        return is_usage_chosen(clearing, &file->usage);
    /* It comes back only if the program's own cache is cleared too. */
    if (file->kind == CACHE_FILE_PTX)
        return clearing->age && !clearing->rule;
    if (file->kind == CACHE_FILE_WANTED_LAUNCH)
        return takes_captures(clearing) && is_chosen(clearing, &file->entry);
    return cache_file_is_decision_or_note(file) && is_chosen(clearing, &file->entry);
}

static void clear_file(struct clearing *clearing, struct cache_file *file)
{
    if (file->kind == CACHE_FILE_CAPTURE)
        clear_capture(clearing, file);
    else if ((file->kind == CACHE_FILE_LOCK || file->kind == CACHE_FILE_GPU_LOCK) &&
             !clearing->rule)
        clear_lock(clearing, file);
    else if (is_unwanted(clearing, file))
        remove_if_old(clearing, file);
}

static bool is_needed(const struct cache_listing *listing, const struct cache_file *code)
{
    for (size_t i = 0; i < listing->count; i++)
        if (listing->files[i].entry.image == code->hash)
            return code->hash != 0;
    return false;
}

static void clear_files(struct clearing *clearing)
{
    struct cache_listing *listing = &clearing->listing;
    for (size_t i = 0; i < listing->count; i++)
        clear_file(clearing, &listing->files[i]);
    /* A decision that could not be read may need any code. */
    for (size_t i = 0; !listing->faults.count && i < listing->count; i++)
        if (listing->files[i].kind == CACHE_FILE_CODE && !is_needed(listing, &listing->files[i]))
            remove_file(clearing, &listing->files[i]);
    /* This fails, as it should, for those that still hold anything. */
    for (size_t i = 0; i < listing->folders.count; i++)
        rmdir(listing->folders.items[i]);
}

static int conclude(const struct clearing *clearing)
{
    const size_t *removed = clearing->removed;
    bool failed = cache_listing_complain(&clearing->listing, "clear") || clearing->failed;
    if (!failed && clearing->rule && !clearing->captures_kept && !clearing->too_young &&
        !(removed[CACHE_FILE_DECISION] + removed[CACHE_FILE_NOTE] + removed[CACHE_FILE_CAPTURE] +
          removed[CACHE_FILE_USAGE])) {
        fprintf(
            stderr,
            "ktune clear: %s has nothing for a rule '%s', or for such a kernel under `" AUTO_RULE
            "`; `ktune report` shows the names\n",
            clearing->listing.root, clearing->rule);
        return 1;
    }
    printf("Removed %s, %s", format_count(removed[CACHE_FILE_DECISION], "decision").text,
           format_count(removed[CACHE_FILE_NOTE], "note").text);
    if (takes_captures(clearing))
        printf(", %s", format_count(removed[CACHE_FILE_CAPTURE], "capture").text);
    printf(" and %s from %s\n", format_count(removed[CACHE_FILE_CODE], "compiled kernel").text,
           clearing->listing.root);
    if (removed[CACHE_FILE_USAGE])
        printf("Forgot the GPU time of %s\n",
               format_count(removed[CACHE_FILE_USAGE], "program").text);
    if (removed[CACHE_FILE_PTX])
        printf("Forgot the PTX of %s\n", format_count(removed[CACHE_FILE_PTX], "module").text);
    if (clearing->captures_kept)
        printf("Kept %s; --captures removes those too\n",
               format_count(clearing->captures_kept, "capture").text);
    return failed;
}

int command_clear(int argc, char **argv)
{
    struct clearing clearing = {0};
    const struct flag flags[] = {
        {"captures", 0, NULL, "also remove the captures, or NAME's", &clearing.with_captures},
        {"older-than", 0, "AGE", "only what is that old, such as 12h or 30d; captures and PTX too",
         &clearing.age},
        {0},
    };
    const struct usage usage = {"ktune clear", help, flags};
    int status = flags_read_with_operands(&usage, argc, argv, 1);
    if (status != FLAGS_GO_ON)
        return status;
    clearing.rule = argv[1];
    if (clearing.rule && !*clearing.rule)
        return flags_refuse(&usage, "the rule's name is empty");
    if (clearing.age && !options_parse_age(clearing.age, &clearing.age_s))
        return flags_refuse(&usage, "--older-than takes a number with s, m, h, d or w, not '%s'",
                            clearing.age);
    struct error error = {0};
    status = 1;
    if (cache_listing_read(&clearing.listing, &error) == 0) {
        clear_files(&clearing);
        status = conclude(&clearing);
    } else {
        fprintf(stderr, "ktune clear: %s\n", error_text(&error));
    }
    cache_listing_clear(&clearing.listing);
    error_clear(&error);
    return flags_finish(&usage, status);
}
