#include "preload/cli/preload_environment.h"

#include "policy/base/hash.h"
#include "preload/common/options.h"
#include "preload/common/paths.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whoever could change the folder would choose the code that the application loads. */
static bool make_private_folder(const char *path)
{
    struct stat status;
    mkdir(path, 0700);
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool make_link(const char *path, const char *library)
{
    if (symlink(library, path) < 0 && errno != EEXIST)
        return false;
    char *target = realpath(path, NULL);
    bool is_right = target && strcmp(target, library) == 0;
    free(target);
    return is_right;
}

static char *link_in(const char *parent, const char *library)
{
    if (!parent || *parent != '/' || !paths_is_preloadable(parent))
        return NULL;
    char *folder = text_format("%s/ktune-%u", parent, (unsigned)geteuid());
    char *path =
        folder && make_private_folder(folder)
            ? text_format("%s/" HASH_FORMAT "-" PATHS_LIBRARY, folder, hash_text(0, library))
            : NULL;
    free(folder);
    if (path && make_link(path, library))
        return path;
    free(path);
    return NULL;
}

/* The link stays, since the application's descendants may outlive the command. */
static char *find_loadable(struct error *error)
{
    const char *home = options_get()->home;
    char *library = paths_library();
    if (!library)
        error_format(error, "cannot find " PATHS_LIBRARY "; put it in %s or in %s/../lib", home,
                     home);
    if (!library || paths_is_preloadable(library))
        return library;
    const char *parents[] = {getenv("TMPDIR"), getenv("XDG_RUNTIME_DIR"), "/tmp"};
    char *path = NULL;
    for (size_t i = 0; !path && i < COUNT_OF(parents); i++)
        path = link_in(parents[i], library);
    if (!path)
        error_format(error,
                     "LD_PRELOAD cannot name %s, and no link to it can be made; set TMPDIR to a "
                     "folder of your own without spaces or colons",
                     library);
    free(library);
    return path;
}

static int set(const char *variable, struct text_builder *value, struct error *error)
{
    char *text = text_finish(value);
    int result = text && setenv(variable, text, 1) == 0 ? 0 : error_no_memory(error);
    free(text);
    return result;
}

/* Ours goes last, since a sanitizer has to be first. Another copy of it would tune ours. */
static int preload(const char *library, struct error *error)
{
    struct text_builder list = {0};
    const char *given = getenv("LD_PRELOAD");
    char *others = strdup(given ? given : "");
    list.failed = !others;
    for (char *rest = others, *entry; (entry = strsep(&rest, PATHS_PRELOAD_SEPARATORS));)
        if (*entry && !text_ends_with(entry, PATHS_LIBRARY))
            text_append_format(&list, "%s:", entry);
    free(others);
    text_append_format(&list, "%s", library);
    return set("LD_PRELOAD", &list, error);
}

/* A name that begins with a variable may be absolute already. */
static void anchor_file(struct text_builder *value, const char *name, const char *base)
{
    if (*name != '/' && !text_after(name, "%q{")) {
        for (const char *at = base; *at; at++)
            text_append_format(value, *at == '%' ? "%%%c" : "%c", *at);
        text_append_format(value, "/");
    }
    text_append_format(value, "%s", name);
}

/* An entry that is no file names a shipped policy. */
static void anchor_policies(struct text_builder *value, const char *list, const char *base)
{
    char *entries = strdup(list);
    value->failed = !entries;
    for (char *rest = entries, *entry; (entry = strsep(&rest, ":"));) {
        struct stat status;
        if (*entry != '/' && !strchr(base, ':') && stat(entry, &status) == 0 &&
            !S_ISDIR(status.st_mode))
            text_append_format(value, "%s/", base);
        text_append_format(value, "%s%s", entry, rest ? ":" : "");
    }
    free(entries);
}

static int anchor(const struct option *option, struct error *error)
{
    const struct options *options = options_get();
    const char *given = option->type == OPTION_POLICIES ? options->policy
                        : option->type == OPTION_FILE   ? getenv(option->variable)
                                                        : NULL;
    if (!given || !*given)
        return 0;
    struct text_builder value = {0};
    if (option->type == OPTION_FILE)
        anchor_file(&value, given, options->places.base);
    else
        anchor_policies(&value, given, options->places.base);
    return set(option->variable, &value, error);
}

int preload_environment_set(struct error *error)
{
    char *library = find_loadable(error);
    int result = library ? preload(library, error) : -1;
    free(library);
    for (const struct option *option = option_table; result == 0 && option->variable; option++)
        result = anchor(option, error);
    return result;
}
