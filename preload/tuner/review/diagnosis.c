#include "preload/tuner/review/diagnosis.h"

#include <stdarg.h>
#include <stdio.h>

void diagnosis_say(struct diagnosis *diagnosis, enum health health, const char *topic,
                   const char *format, ...)
{
    static const char *const words[HEALTH_COUNT] = {"ok", "skipped", "warning", "PROBLEM"};
    diagnosis->counts[health]++;
    printf("%-8s %s: ", words[health], topic);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}
