#include "preload/cli/commands.h"
#include "preload/cli/flags.h"
#include "preload/cli/tune/tune_capture.h"
#include "preload/common/options.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char help[] =
    "usage: ktune tune [OPTION...] [CAPTURE...]\n"
    "\n"
    "Tunes the launches that a run with KTUNE_MODE=capture has saved, and keeps the decisions\n"
    "for the application's next run. A CAPTURE is a file or a folder of them; the default is\n"
    "the cache's. The policy is KTUNE_POLICY, else ./ktune.yaml, else the application's.\n"
    "Exits with 0 if every capture led to a decision, 1 if not, and 2 for wrong usage.\n";

static double time_of(const char *path)
{
    struct stat status;
    return stat(path, &status) < 0
               ? 0
               : (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
}

/* A capture that was made for an edited rule then decides its key before an older one is tried. */
static int newest_first(const void *left, const void *right)
{
    const char *first = *(char *const *)left;
    const char *second = *(char *const *)right;
    double lead = time_of(first) - time_of(second);
    return lead != 0 ? (lead < 0) - (lead > 0) : strcmp(first, second);
}

/* False, with errno set, unless it is a folder that can be read. */
static bool add_folder(struct text_list *paths, const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    size_t first = paths->count;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (text_ends_with(entry->d_name, CACHE_CAPTURE_SUFFIX))
            text_list_add(paths, text_path(folder, entry->d_name));
    closedir(listing);
    if (paths->count > first)
        qsort(paths->items + first, paths->count - first, sizeof *paths->items, newest_first);
    return true;
}

static int tune_all(const struct text_list *paths, bool again)
{
    struct capture_policy policy = {0};
    bool all_done = !paths->failed;
    tune_clean_environment();
    for (size_t i = 0; i < paths->count; i++)
        all_done &= tune_capture(paths->items[i], &policy, again);
    capture_policy_clear(&policy);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fputs("ktune tune: cannot write to standard output\n", stderr);
        return 1;
    }
    return !all_done;
}

static int tune_named(char **names, bool again)
{
    char *captures = cache_captures_directory();
    if (!captures) {
        fputs("ktune tune: there is no cache to keep decisions in\n", stderr);
        return 1;
    }
    struct text_list paths = {0};
    bool is_unreadable = !*names && !add_folder(&paths, captures) && errno != ENOENT;
    if (is_unreadable)
        fprintf(stderr, "ktune tune: %s: %s\n", captures, strerror(errno));
    for (char **name = names; *name; name++)
        if (!add_folder(&paths, *name))
            text_list_add(&paths, strdup(*name));
    if (!paths.count && !is_unreadable)
        fprintf(stderr,
                "ktune tune: no captures in %s; run the application with KTUNE_MODE=capture\n",
                *names ? *names : captures);
    int status = paths.count ? tune_all(&paths, again) : 1;
    text_list_clear(&paths);
    free(captures);
    return status;
}

int command_tune(int argc, char **argv)
{
    const char *again = NULL;
    const struct flag flags[] = {
        {"force", 'f', NULL, "tune also the keys that are decided", &again},
        {0},
    };
    int status =
        flags_read_with_operands(&(struct usage){"ktune tune", help, flags}, argc, argv, SIZE_MAX);
    if (status == 2)
        fputs(help, stderr);
    if (status != FLAGS_GO_ON)
        return status;
    const struct text_list *problems = &options_get()->problems;
    for (size_t i = 0; i < problems->count; i++)
        fprintf(stderr, "ktune tune: %s\n", problems->items[i]);
    return problems->count ? 2 : tune_named(argv + 1, again);
}
