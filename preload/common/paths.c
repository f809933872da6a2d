#include "preload/common/paths.h"

#include "policy/base/file.h"
#include "preload/common/options.h"

#include <dlfcn.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Appends what the mark after a % stands for, and gives the mark's last character. */
static const char *expand_mark(struct text_builder *text, const char *mark)
{
    const char *end = text_after(mark, "q{") ? strchr(mark, '}') : NULL;
    if (end) {
        char *name = strndup(mark + 2, (size_t)(end - mark - 2));
        const char *value = name ? secure_getenv(name) : NULL;
        text_append_format(text, "%s", value ? value : "");
        free(name);
        return end;
    }
    char host[HOST_NAME_MAX + 1] = "";
    if (*mark == 'p')
        text_append_format(text, "%ld", (long)getpid());
    else if (*mark == 'h' && gethostname(host, sizeof host - 1) == 0)
        text_append_format(text, "%s", host);
    else
        text_append(text, mark, 1);
    return mark;
}

char *paths_expand(const char *name)
{
    struct text_builder text = {0};
    for (const char *at = name; *at; at++) {
        if (at[0] == '%' && at[1])
            at = expand_mark(&text, at + 1);
        else
            text_append(&text, at, 1);
    }
    char *expanded = text_finish(&text);
    char *path = expanded ? text_path(options_get()->places.base, expanded) : NULL;
    free(expanded);
    return path;
}

char *paths_library(void)
{
    return file_find(options_get()->home, PATHS_LIBRARY, "../lib/" PATHS_LIBRARY, R_OK);
}

char *paths_program(void)
{
    return file_find(options_get()->home, "ktune", "../bin/ktune", X_OK);
}

/* The loader also expands words that begin with a dollar. */
bool paths_is_preloadable(const char *path)
{
    return !strpbrk(path, PATHS_PRELOAD_SEPARATORS "$");
}

char *paths_object(const void *function)
{
    Dl_info object;
    return dladdr(function, &object) ? realpath(object.dli_fname, NULL) : NULL;
}

char *paths_make_temporary(struct error *error)
{
    const char *parent = getenv("TMPDIR");
    /* The variables that name files give those characters a meaning. */
    if (!parent || *parent != '/' || strpbrk(parent, "%:"))
        parent = "/tmp";
    char *folder = text_path(parent, "ktune-XXXXXX");
    if (folder && mkdtemp(folder))
        return folder;
    error_format(error, "cannot make a folder in %s: %s; set TMPDIR", parent, strerror(errno));
    free(folder);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void paths_remove_temporary(char *folder)
{
    if (folder)
        nftw(folder, remove_entry, FOPEN_MAX, FTW_DEPTH | FTW_PHYS);
    free(folder);
}
