#include "policy/load/files.h"

#include "policy/base/chars.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOT_REGULAR "it is not a regular file"

const char *files_join(struct arena *arena, const char *directory, const char *name)
{
    if (*name == '/')
        return name;
    return arena_format(arena, "%s/%s", strcmp(directory, "/") == 0 ? "" : directory, name);
}

const char *files_problem(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return strerror(errno);
    return S_ISREG(status.st_mode) ? NULL : NOT_REGULAR;
}

void files_report(const struct reader *reader, const struct node *place, const char *path,
                  const char *problem)
{
    const char *advice = strchr(place->text, '\\') ? "; write / between folders"
                         : *place->text == '~'     ? "; ~ is not expanded"
                                                   : "";
    node_report(reader, place, NULL, "cannot read %s: %s%s", path, problem, advice);
}

static const char *shipped_path(struct arena *arena, const char *shipped, const char *name)
{
    return arena_format(arena, "%s/%s/ktune.yaml", shipped, name);
}

/* Offers the names in the folder that the word leads into. */
static void offer_shipped(const struct reader *reader, const char *shipped,
                          struct suggestion *nearest)
{
    const char *slash = strrchr(nearest->word, '/');
    int stem = slash ? (int)(slash + 1 - nearest->word) : 0;
    const char *inner = arena_format(reader->scratch, "%s/%.*s", shipped, stem, nearest->word);
    DIR *folder = inner ? opendir(inner) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name =
            arena_format(reader->scratch, "%.*s%s", stem, nearest->word, entry->d_name);
        const char *path = shipped_path(reader->scratch, inner, entry->d_name);
        if (name && path && *entry->d_name != '.' && !files_problem(path))
            suggestion_offer(nearest, name);
    }
    closedir(folder);
}

static int refuse_name(const struct reader *reader, const struct node *place, const char *shipped,
                       const char *path, const char *problem)
{
    struct suggestion nearest = {.word = place->text, .length = strlen(place->text)};
    offer_shipped(reader, shipped, &nearest);
    if (suggestion_is_close(&nearest))
        return node_error_unknown(reader, place, &nearest, "a file or a shipped policy");
    if (!strchr(place->text, '.'))
        problem = arena_format(reader->scratch, "%s, and no shipped policy has that name", problem);
    return problem ? files_error(reader, place, path, problem) : -1;
}

/* Such as softmax or pytorch/cat. It cannot lead out of the shipped folder. */
static bool is_shipped_name(const char *name)
{
    return !chars_is_one_of(*name, "./~") && !strstr(name, "/.");
}

static int resolve(const struct reader *reader, const struct node *place, const char **path)
{
    char *real = realpath(*path, NULL);
    if (!real)
        return files_error(reader, place, *path, strerror(errno));
    *path = arena_string(reader->kept, real);
    free(real);
    if (*path && chars_has_control(*path))
        return files_error(reader, place, *path, "its path holds a control character");
    return *path ? 0 : -1;
}

int files_locate(const struct reader *reader, const struct node *place, const char *directory,
                 const char *shipped, const char **path, bool *is_shipped)
{
    const char *own = files_join(reader->scratch, directory, place->text);
    if (!own)
        return -1;
    const char *problem = files_problem(own);
    *path = own;
    if (!problem)
        return resolve(reader, place, path);
    if (!shipped || !is_shipped_name(place->text))
        return files_error(reader, place, own, problem);
    if (!(*path = shipped_path(reader->scratch, shipped, place->text)))
        return -1;
    *is_shipped = true;
    return files_problem(*path) ? refuse_name(reader, place, shipped, own, problem)
                                : resolve(reader, place, path);
}

static int read_contents(const struct reader *reader, const struct node *place, int descriptor,
                         struct document *document)
{
    struct stat status;
    if (fstat(descriptor, &status) < 0 || !S_ISREG(status.st_mode))
        return files_error(reader, place, document->file, NOT_REGULAR);
    size_t size = (size_t)status.st_size;
    if (size > (size_t)FILES_MAX_MIB << 20)
        return node_error(reader, place, "%s is over the limit of %d MiB for a policy file",
                          document->file, FILES_MAX_MIB);
    char *bytes = arena_array(reader->scratch, size + 1, 1);
    if (!bytes)
        return -1;
    document->bytes = bytes;
    for (document->size = 0; document->size < size;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(read(descriptor, bytes + document->size, size - document->size));
        if (count < 0)
            return files_error(reader, place, document->file, strerror(errno));
        if (count == 0)
            break;
        document->size += (size_t)count;
    }
    return 0;
}

int files_read(const struct reader *reader, const struct node *place, struct document *document)
{
    /* The path may have come to name a FIFO since it was looked at. */
    int descriptor = open(document->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return files_error(reader, place, document->file, strerror(errno));
    int result = read_contents(reader, place, descriptor, document);
    close(descriptor);
    return result;
}
