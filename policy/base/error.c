#include "policy/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void error_format(struct error *error, const char *format, ...)
{
    char *message;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) < 0)
        message = NULL;
    va_end(arguments);
    free(error->message);
    error->message = message;
}

const char *error_text(const struct error *error)
{
    return error->message ? error->message : "out of memory";
}

void error_clear(struct error *error)
{
    free(error->message);
    *error = (struct error){0};
}
