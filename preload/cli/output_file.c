#include "preload/cli/output_file.h"

#include "policy/base/text.h"
#include "preload/common/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int fail(const struct output_file *output, struct error *error)
{
    if (errno == EEXIST)
        return error_set(error, "%s exists; give --force to replace it, or name another file",
                         output->path);
    return error_set(error, "cannot write %s: %s", output->path ? output->path : "standard output",
                     strerror(errno));
}

/* Such as /dev/null or a pipe, which is written to and not replaced. */
static bool is_special(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static void drop_draft(struct output_file *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->draft)
        unlink(output->draft);
    free(output->draft);
    output->stream = NULL;
    output->draft = NULL;
}

int output_file_begin(struct output_file *output, struct error *error)
{
    if (!output->path) {
        output->stream = stdout;
    } else if (is_special(output->path)) {
        output->stream = fopen(output->path, "we");
    } else if ((output->draft = text_format("%s.%ld.part", output->path, (long)getpid()))) {
        unlink(output->draft);
        output->stream = fopen(output->draft, "wxe");
    }
    return output->stream ? 0 : fail(output, error);
}

/* What a link leads to is replaced, and not the link. */
static char *resolve(const char *name)
{
    char *path = paths_expand(name);
    char *target = path && !is_special(path) ? realpath(path, NULL) : NULL;
    if (!target)
        return path;
    free(path);
    return target;
}

int output_file_plan(struct output_file *output, const char *name, bool replaces,
                     struct error *error)
{
    output->replaces = replaces;
    if (strcmp(name, "-") == 0)
        return 0;
    if (!(output->path = resolve(name)))
        return error_no_memory(error);
    if (is_special(output->path))
        return 0;
    struct stat status;
    if (lstat(output->path, &status) == 0 && (!replaces || S_ISDIR(status.st_mode))) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EEXIST;
        return fail(output, error);
    }
    int result = output_file_begin(output, error);
    drop_draft(output);
    return result;
}

/* The application may have made a file of that name meanwhile. */
static int publish(const struct output_file *output)
{
    if (!output->replaces) {
        int claim = open(output->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (claim < 0)
            return -1;
        close(claim);
    }
    return rename(output->draft, output->path);
}

int output_file_commit(struct output_file *output, struct error *error)
{
    bool written = fflush(output->stream) == 0 && !ferror(output->stream) &&
                   (!output->draft || publish(output) == 0);
    int result = written ? 0 : fail(output, error);
    drop_draft(output);
    return result;
}

void output_file_clear(struct output_file *output)
{
    drop_draft(output);
    free(output->path);
    output->path = NULL;
}
