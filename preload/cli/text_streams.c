#include "preload/cli/text_streams.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"

#include <stdio.h>
#include <unistd.h>

struct filter {
    FILE *target;
    struct text_builder pending;
};

/* A stream's buffer may end within a character, whose start then waits for its rest. */
static size_t whole_length(const char *text, size_t length)
{
    for (size_t back = 1; back < CHARS_MAX_BYTES && back <= length; back++) {
        const char *at = text + length - back;
        if ((*at & 0xc0) != 0x80)
            return chars_utf8_length(at) ? length : length - back;
    }
    return length;
}

/* Gives 0 for a failure. */
static ssize_t write_filtered(void *argument, const char *bytes, size_t size)
{
    struct filter *filter = argument;
    struct text_builder *pending = &filter->pending;
    text_append(pending, bytes, size);
    if (pending->failed)
        return 0;
    size_t length = whole_length(pending->data, pending->length);
    chars_print(filter->target, pending->data, length, "\n");
    pending->length -= length;
    memmove(pending->data, pending->data + length, pending->length + 1);
    return fflush(filter->target) == 0 && !ferror(filter->target) ? (ssize_t)size : 0;
}

static int install(FILE **stream, struct filter *filter, int buffering)
{
    FILE *filtered = fopencookie(filter, "w", (cookie_io_functions_t){.write = write_filtered});
    if (!filtered)
        return -1;
    setvbuf(filtered, NULL, buffering, BUFSIZ);
    setvbuf(*stream, NULL, _IOFBF, BUFSIZ);
    filter->target = *stream;
    *stream = filtered;
    return 0;
}

int text_streams_install(void)
{
    static struct filter output;
    static struct filter errors;
    if (install(&stdout, &output, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF) < 0)
        return -1;
    return install(&stderr, &errors, _IONBF);
}
