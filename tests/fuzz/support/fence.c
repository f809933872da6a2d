#include "tests/fuzz/support/fence.h"

#include "policy/base/text.h"
#include "policy/policy.h"
#include "tests/fuzz/support/fuzz.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FENCED(function) extern __typeof__(function) __real_##function, __wrap_##function

FENCED(open);
FENCED(opendir);
FENCED(readlink);
FENCED(realpath);
FENCED(stat);

static _Thread_local const char *inside;

void fence_set(const char *folder)
{
    inside = folder;
}

static bool stays_below(const char *path)
{
    for (int depth = 0; *(path += strspn(path, "/"));) {
        size_t length = strcspn(path, "/");
        depth += chars_equals(path, length, "..") ? -1 : !chars_equals(path, length, ".");
        if (depth < 0)
            return false;
        path += length;
    }
    return true;
}

static bool admits(const char *path)
{
    const char *rest = inside ? text_after(path, inside) : NULL;
    if (!inside || (rest && (!*rest || *rest == '/') && stays_below(rest)))
        return true;
    errno = ENOENT;
    return false;
}

int __wrap_open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    bool has_mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = has_mode ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return admits(path) ? __real_open(path, flags, mode) : -1;
}

DIR *__wrap_opendir(const char *path)
{
    return admits(path) ? __real_opendir(path) : NULL;
}

ssize_t __wrap_readlink(const char *path, char *target, size_t size)
{
    return admits(path) ? __real_readlink(path, target, size) : -1;
}

char *__wrap_realpath(const char *path, char *resolved)
{
    return admits(path) ? __real_realpath(path, resolved) : NULL;
}

int __wrap_stat(const char *path, struct stat *status)
{
    return admits(path) ? __real_stat(path, status) : -1;
}

/* How many of the two ways to read a file reach it. */
static int count_readers(const char *folder, const char *path)
{
    struct error error = {0};
    struct blob contents;
    struct policy *policy = policy_new(path, &(struct policy_places){.base = folder}, &error);
    int count = (policy != NULL) + (file_read(path, &contents) == 0);
    blob_clear(&contents);
    policy_free(policy);
    error_clear(&error);
    return count;
}

void fence_check(const char *folder)
{
    char *paths[] = {text_format("%s.yaml", folder),
                     text_format("%s/./..%s.yaml", folder, strrchr(folder, '/'))};
    fuzz_assert(paths[0] && paths[1]);
    fuzz_write_text(paths[0], "kernels: []");
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        fuzz_assert(count_readers(folder, paths[i]) == 2);
        fence_set(folder);
        fuzz_assert(count_readers(folder, paths[i]) == 0);
        fence_set(NULL);
        free(paths[i]);
    }
}
