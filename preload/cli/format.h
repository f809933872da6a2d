/* Names, times and shapes as the commands show them to people. */
#ifndef KTUNE_CLI_FORMAT_H
#define KTUNE_CLI_FORMAT_H

#include "preload/cache/decision.h"

#include <stddef.h>
#include <stdint.h>

/* Returned by value, to be used within the expression. */
struct phrase {
    char text[160];
};

/* "35.2 ms" */
struct phrase format_time(double us);

/* "1234", "12.3", "1.23" */
struct phrase format_microseconds(double us);

/* "2025-01-31 14:05", in local time. */
struct phrase format_date(int64_t time_s);

/* "32x32" */
struct phrase format_dimensions(const uint32_t values[3]);

/* "1 key", "2 launches". The greatest count stands for any beyond it. */
struct phrase format_count(uint64_t count, const char *noun);

/* The text within that many bytes, and without characters that would steer a terminal. */
struct phrase format_short(const char *text, size_t width);

/* A demangled name without its return type and parameters, shortened likewise. */
struct phrase format_kernel(const char *name, size_t width);

/* "tiled X=8 Y=16", or "recompile (no_alias block=32x4)". The caller frees it. */
char *format_candidate(struct candidate_label label);

#endif
