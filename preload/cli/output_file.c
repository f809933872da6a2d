#include "preload/cli/output_file.h"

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

static void close_stream(struct output_file *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    atomic_file_close(&output->file);
    output->stream = NULL;
}

int output_file_begin(struct output_file *output, struct error *error)
{
    if (!output->path) {
        output->stream = stdout;
    } else if (is_special(output->path)) {
        output->stream = fopen(output->path, "we");
    } else {
        mode_t mask = umask(0);
        umask(mask);
        if (atomic_file_begin(&output->file, output->path, DEFFILEMODE & ~mask) == 0)
            output->stream = fdopen(fcntl(output->file.descriptor, F_DUPFD_CLOEXEC, 0), "w");
    }
    return output->stream ? 0 : fail(output, error);
}

/* What a link leads to is replaced, and not the link. */
int output_file_name(struct output_file *output, char *path, struct error *error)
{
    char *target = path && !is_special(path) ? realpath(path, NULL) : NULL;
    output->path = target ? target : path;
    if (target)
        free(path);
    return output->path ? 0 : error_no_memory(error);
}

int output_file_plan(struct output_file *output, const char *name, bool replaces,
                     struct error *error)
{
    output->replaces = replaces;
    if (strcmp(name, "-") == 0)
        return 0;
    if (output_file_name(output, paths_expand(name), error) < 0)
        return -1;
    if (is_special(output->path))
        return 0;
    struct stat status;
    if (lstat(output->path, &status) == 0 && (!replaces || S_ISDIR(status.st_mode))) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EEXIST;
        return fail(output, error);
    }
    int result = output_file_begin(output, error);
    close_stream(output);
    return result;
}

/* The application may have made a file of that name meanwhile. */
static int publish(struct output_file *output)
{
    if (!output->replaces) {
        int placeholder = open(output->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (placeholder < 0)
            return -1;
        close(placeholder);
    }
    return atomic_file_commit(&output->file, output->path);
}

int output_file_commit(struct output_file *output, struct error *error)
{
    bool written = fflush(output->stream) == 0 && !ferror(output->stream) &&
                   (!output->file.name || publish(output) == 0);
    int result = written ? 0 : fail(output, error);
    close_stream(output);
    return result;
}

void output_file_clear(struct output_file *output)
{
    close_stream(output);
    free(output->path);
    output->path = NULL;
}
