#include "preload/common/log.h"

#include "policy/base/chars.h"
#include "policy/base/file.h"
#include "policy/base/hash.h"
#include "preload/common/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_WARNINGS 1024

bool log_enabled(enum log_level level)
{
    return level <= options_get()->log_level;
}

enum log_level log_warn_once(const void *subject, const char *topic)
{
    static _Atomic uint64_t given[MAX_WARNINGS];
    uint64_t warning = hash_text((uintptr_t)subject, topic) | 1;
    for (size_t i = 0; i < MAX_WARNINGS; i++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&given[i], &found, warning))
            return LOG_WARN;
        if (found == warning)
            break;
    }
    return LOG_DEBUG;
}

/* Every line gets the prefix, and no name can pass for a line of its own or steer a terminal. */
static void put_message(FILE *stream, enum log_level level, const char *message)
{
    static const char *const labels[] = {"error", "warning", "info", "debug"};
    fprintf(stream, "ktune: %s: ", labels[level]);
    chars_print(stream, message, strlen(message), "\nktune:   ");
    fputc('\n', stream);
}

/* The file is opened for each message, since the application may close any descriptor. */
static int open_log(FILE *stream)
{
    const char *name = options_get()->log_file;
    char *path = name ? paths_expand(name) : NULL;
    if (!path)
        return -1;
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (descriptor < 0 && log_warn_once(NULL, "log file") == LOG_WARN) {
        chars_clean(path);
        fprintf(stream, "ktune: warning: cannot open KTUNE_LOG_FILE %s: %m\n", path);
    }
    free(path);
    return descriptor;
}

static void emit(enum log_level level, const char *message)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return;
    int descriptor = open_log(stream);
    put_message(stream, level, message);
    if (fclose(stream) == 0 && text)
        file_write(descriptor < 0 ? STDERR_FILENO : descriptor, text, size);
    if (descriptor >= 0)
        close(descriptor);
    free(text);
}

void log_line(enum log_level level, const char *format, ...)
{
    if (!log_enabled(level))
        return;
    int saved_errno = errno;
    char *message;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) >= 0) {
        emit(level, message);
        free(message);
    }
    va_end(arguments);
    errno = saved_errno;
}
