#include "preload/common/paths.h"

#include "policy/base/file.h"
#include "preload/common/options.h"

#include <limits.h>
#include <stdlib.h>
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
