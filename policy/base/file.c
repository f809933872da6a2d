#include "policy/base/file.h"

#include "policy/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int blob_fill(struct blob *blob, const void *data, size_t size)
{
    blob->data = size < PTRDIFF_MAX ? malloc(size + 1) : NULL;
    blob->size = blob->data ? size : 0;
    if (!blob->data) {
        errno = ENOMEM;
        return -1;
    }
    if (data)
        memcpy(blob->data, data, size);
    blob->data[size] = '\0';
    return 0;
}

void blob_clear(struct blob *blob)
{
    free(blob->data);
    *blob = (struct blob){0};
}

static int read_regular(int descriptor, struct blob *contents)
{
    struct stat status;
    if (fstat(descriptor, &status) < 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    if (blob_fill(contents, NULL, (size_t)status.st_size) < 0)
        return -1;
    for (size_t done = 0; done < contents->size;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(read(descriptor, contents->data + done, contents->size - done));
        if (count <= 0) {
            int cause = count < 0 ? errno : EIO;
            blob_clear(contents);
            errno = cause;
            return -1;
        }
        done += (size_t)count;
    }
    return 0;
}

int file_read(const char *path, struct blob *contents)
{
    *contents = (struct blob){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return -1;
    int result = read_regular(descriptor, contents);
    int cause = errno;
    close(descriptor);
    errno = cause;
    return result;
}

static int write_all(int descriptor, const char *data, size_t size)
{
    while (size > 0) {
        ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, data, size));
        if (count < 0)
            return -1;
        data += count;
        size -= (size_t)count;
    }
    return 0;
}

int file_write(int descriptor, const void *data, size_t size)
{
    sigset_t raised;
    sigset_t previous;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &previous);
    int result = write_all(descriptor, data, size);
    int cause = errno;
    if (result < 0 && (cause == EPIPE || cause == EFBIG))
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    errno = cause;
    return result;
}

static int open_unnamed(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *directory = slash ? strndup(path, (size_t)(slash - path) + 1) : NULL;
    int descriptor = directory && access("/proc/self/fd", X_OK) == 0
                         ? open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR)
                         : -1;
    free(directory);
    return descriptor;
}

int atomic_file_begin(struct atomic_file *file, const char *path, mode_t mode)
{
    *file = (struct atomic_file){.name = text_format("%s.XXXXXX", path)};
    file->descriptor = file->name ? open_unnamed(path) : -1;
    if (file->descriptor < 0 && file->name) {
        file->descriptor = mkostemp(file->name, O_CLOEXEC);
        file->is_named = file->descriptor >= 0;
    }
    if (file->descriptor < 0)
        return -1;
    /* Some shared file systems have no modes, and the file is private already. */
    (void)fchmod(file->descriptor, mode);
    return 0;
}

/* A link cannot replace a file, so this one goes by a name that was free a moment ago. */
static bool give_name(struct atomic_file *file)
{
    int placeholder = mkostemp(file->name, O_CLOEXEC);
    if (placeholder < 0)
        return false;
    close(placeholder);
    unlink(file->name);
    char own[sizeof "/proc/self/fd/2147483647"];
    snprintf(own, sizeof own, "/proc/self/fd/%u", (unsigned)file->descriptor);
    file->is_named = linkat(AT_FDCWD, own, AT_FDCWD, file->name, AT_SYMLINK_FOLLOW) == 0;
    return file->is_named;
}

int atomic_file_commit(struct atomic_file *file, const char *path)
{
    if (!file->is_named && !give_name(file))
        return -1;
    int closed = close(file->descriptor);
    file->descriptor = -1;
    file->is_named = closed < 0 || rename(file->name, path) < 0;
    return file->is_named ? -1 : 0;
}

void atomic_file_close(struct atomic_file *file)
{
    int cause = errno;
    if (file->name && file->descriptor >= 0)
        close(file->descriptor);
    if (file->name && file->is_named)
        unlink(file->name);
    free(file->name);
    *file = (struct atomic_file){0};
    errno = cause;
}

int file_publish(const char *path, mode_t mode, const char *header, const void *body, size_t size)
{
    struct atomic_file file;
    bool done = atomic_file_begin(&file, path, mode) == 0 &&
                file_write(file.descriptor, header, strlen(header)) == 0 &&
                file_write(file.descriptor, body, size) == 0 &&
                atomic_file_commit(&file, path) == 0;
    atomic_file_close(&file);
    return done ? 0 : -1;
}

static int make_directory(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0) {
        (void)chmod(path, mode);
        return 0;
    }
    int cause = errno;
    if (access(path, F_OK) == 0)
        return 0;
    errno = cause;
    return -1;
}

int file_make_directories(const char *path, mode_t mode)
{
    char *parent = strdup(path);
    if (!parent)
        return -1;
    int result = 0;
    for (char *slash = strchr(parent + 1, '/'); slash && result == 0;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        result = make_directory(parent, mode);
        *slash = '/';
    }
    int cause = errno;
    free(parent);
    errno = cause;
    return result < 0 ? -1 : make_directory(path, mode);
}

char *file_find(const char *directory, const char *first, const char *second, int access_mode)
{
    const char *const places[] = {first, second};
    char *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(places); i++) {
        char *path = text_path(directory, places[i]);
        found = path && access(path, access_mode) == 0 ? realpath(path, NULL) : NULL;
        free(path);
    }
    return found;
}
