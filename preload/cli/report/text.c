/* A report for the terminal. */
#include "preload/cache/decision.h"
#include "preload/cli/report/data.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Of the losers that were timed, and again of the others, unless all are asked for. */
#define MOST_LISTED 10
#define MOST_LINES 3

/* A control character from a kernel's name or a source could command the terminal. */
static void print_clean(FILE *stream, const char *text, bool whole)
{
    for (int lines = 1; text && *text; text++) {
        if (*text == '\n' && !whole && ++lines > MOST_LINES) {
            fputs(" ...", stream);
            return;
        }
        if (*text == '\n')
            fputs("\n        ", stream);
        else
            fputc(iscntrl((unsigned char)*text) ? ' ' : *text, stream);
    }
}

static void print_member(FILE *stream, const char *lead, json_object *record, const char *name)
{
    fputs(lead, stream);
    print_clean(stream, record_text(record, name), true);
}

static void print_label(FILE *stream, json_object *record, const char *name)
{
    char *label = findings_label(record, name);
    print_clean(stream, label, true);
    free(label);
}

static void print_loser(FILE *stream, json_object *candidate, bool complete)
{
    fputs("    ", stream);
    print_label(stream, candidate, "variant");
    fputs(": ", stream);
    if (record_get(candidate, "us")) {
        findings_print_time(stream, record_time(candidate, "us"), "us");
        fputs(", ", stream);
    }
    print_clean(stream, record_text(candidate, "reason"), complete);
    fputc('\n', stream);
}

static void print_losers(FILE *stream, json_object *candidates, bool timed, bool complete)
{
    size_t count = 0;
    for (size_t i = 0; i < record_length(candidates); i++) {
        json_object *candidate = findings_at(candidates, i);
        if (record_flag(candidate, "won") || (record_get(candidate, "us") != NULL) != timed)
            continue;
        if (++count <= MOST_LISTED || complete)
            print_loser(stream, candidate, complete);
    }
    if (count > MOST_LISTED && !complete)
        fprintf(stream, "    and %zu more that %s; --all lists them\n", count - MOST_LISTED,
                timed ? "were slower" : "failed or were skipped");
}

static void print_outcome(FILE *stream, json_object *entry)
{
    const char *winner = record_text(entry, "winner");
    if (record_text(entry, "declined")) {
        print_member(stream, "  declined: ", entry, "declined");
    } else if (!winner) {
        fputs("  not tuned", stream);
    } else if (strcmp(winner, DECISION_ORIGINAL) == 0) {
        fputs("  winner: the original, ", stream);
        findings_print_time(stream, record_time(entry, "original_us"), "us");
    } else {
        fputs("  winner: ", stream);
        print_label(stream, entry, "winner");
        fputs(", ", stream);
        findings_print_time(stream, record_time(entry, "winner_us"), "us");
        fputs(" against the original's ", stream);
        findings_print_time(stream, record_time(entry, "original_us"), "us");
        fprintf(stream, ": %.2fx as fast", record_time(entry, "speedup"));
    }
    fputc('\n', stream);
}

static void print_remarks(FILE *stream, const char *lead, json_object *record)
{
    json_object *remarks = record_get(record, "remarks");
    for (size_t i = 0; i < record_length(remarks); i++)
        fprintf(stream, "%s%s\n", lead, json_object_get_string(findings_at(remarks, i)));
}

static void print_entry(FILE *stream, json_object *entry, bool complete)
{
    print_member(stream, "\n", entry, "rule");
    print_member(stream, " [", entry, "key");
    fputs(record_flag(entry, "outdated") ? "] (outdated)" : "]", stream);
    print_member(stream, "\n  kernel: ", entry, "kernel");
    print_member(stream, "\n  code ", entry, "code");
    fputs(record_flag(entry, "deterministic") ? ", deterministic mode, " : ", ", stream);
    findings_print_date(stream, entry);
    fputc('\n', stream);
    print_outcome(stream, entry);
    json_object *candidates = record_get(entry, "candidates");
    print_losers(stream, candidates, true, complete);
    print_losers(stream, candidates, false, complete);
    print_remarks(stream, "  ", entry);
}

static bool has_same(json_object *entry, json_object *other, const char *name)
{
    return json_object_equal(record_get(entry, name), record_get(other, name));
}

void findings_write_text(FILE *stream, json_object *findings, bool complete)
{
    json_object *entries = record_get(findings, "decisions");
    if (!record_length(entries)) {
        print_member(stream, "No decisions in ", findings, "cache");
        fputs(". `ktune run -- APP` makes them.\n", stream);
    }
    for (size_t i = 0; i < record_length(entries); i++) {
        json_object *entry = findings_at(entries, i);
        json_object *previous = i ? findings_at(entries, i - 1) : NULL;
        if (!i || !has_same(entry, previous, "policy") || !has_same(entry, previous, "gpu")) {
            print_member(stream, i ? "\npolicy: " : "policy: ", entry, "policy");
            print_member(stream, "\nGPU: ", entry, "gpu");
            fputc('\n', stream);
        }
        print_entry(stream, entry, complete);
    }
    print_remarks(stream, "\n", findings);
}
