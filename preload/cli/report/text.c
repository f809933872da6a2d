/* A report for the terminal. */
#include "policy/base/chars.h"
#include "policy/base/hash.h"
#include "preload/cli/format.h"
#include "preload/cli/report/data.h"

/* Of the losers that were timed, and again of the others, unless all are asked for. */
#define MOST_LISTED 10
#define MOST_LINES 3
#define MOST_KERNELS 20

/* A control character from a kernel's name or a source could command the terminal. */
static void print_lines(FILE *stream, const char *text, bool whole)
{
    size_t length = 0;
    for (int lines = 1; text && text[length]; length++)
        if (text[length] == '\n' && !whole && ++lines > MOST_LINES)
            break;
    chars_print(stream, text, length, "\n        ");
    fputs(text && text[length] ? " ..." : "", stream);
}

static void print_text(FILE *stream, const char *lead, const char *text)
{
    fputs(lead, stream);
    print_lines(stream, text, true);
}

static void print_losers(FILE *stream, const struct report_entry *entry, bool timed, bool complete)
{
    size_t count = 0;
    for (size_t i = 0; i < entry->candidate_count; i++) {
        const struct report_candidate *candidate = &entry->candidates[i];
        if (!candidate->reason || (i < entry->timed_count) != timed ||
            (++count > MOST_LISTED && !complete))
            continue;
        print_text(stream, "    ", candidate->label);
        fputs(": ", stream);
        if (timed)
            fprintf(stream, "%s us, ", format_microseconds(candidate->result.us).text);
        print_lines(stream, candidate->reason, complete);
        fputc('\n', stream);
    }
    if (count > MOST_LISTED && !complete)
        fprintf(stream, "    and %zu more that %s; --all lists them\n", count - MOST_LISTED,
                timed ? "were slower" : "failed or were skipped");
}

static void print_decision(FILE *stream, const struct report_entry *entry)
{
    const struct decision *decision = &entry->stored.decision;
    struct phrase original = format_microseconds(decision->original_us);
    if (decision->declined) {
        print_text(stream, "  declined: ", decision->declined);
    } else if (!entry->winner) {
        fputs("  not tuned", stream);
    } else if (decision_keeps_original(decision)) {
        fprintf(stream, "  winner: the original, %s us", original.text);
    } else {
        print_text(stream, "  winner: ", entry->winner);
        fprintf(stream, ", %s us against the original's %s us: %.2fx as fast",
                format_microseconds(decision->winner_us).text, original.text, entry->speedup);
    }
    fputc('\n', stream);
}

static void print_remarks(FILE *stream, const char *lead, const struct text_list *remarks)
{
    for (size_t i = 0; i < remarks->count; i++) {
        print_text(stream, lead, remarks->items[i]);
        fputc('\n', stream);
    }
}

static void print_section(FILE *stream, const char *heading, const struct text_list *lines)
{
    if (lines->count)
        fprintf(stream, "  %s:\n", heading);
    print_remarks(stream, "    ", lines);
}

static void print_entry(FILE *stream, const struct report_entry *entry, bool complete)
{
    const struct cache_entry *stored = &entry->stored;
    print_text(stream, "\n", entry->title);
    print_text(stream, " [", stored->key);
    fputs(entry->is_outdated ? "] (outdated)" : "]", stream);
    print_text(stream, "\n  kernel: ", entry->kernel);
    fprintf(stream, "\n  code " HASH_FORMAT "%s, %s\n", stored->code,
            stored->deterministic ? ", deterministic mode" : "", format_date(stored->time_s).text);
    print_remarks(stream, "  WARNING: ", &entry->warnings);
    print_decision(stream, entry);
    print_losers(stream, entry, true, complete);
    print_losers(stream, entry, false, complete);
    print_section(stream, "what the winner changed", &entry->changes);
    print_section(stream, "what was not allowed", &entry->obstacles);
    print_remarks(stream, "  ", &entry->remarks);
}

static void print_times(FILE *stream, const char *lead, const struct usage_times *times)
{
    fprintf(stream, "  %s: %s", lead, hot_kernels_format_times(times).text);
    if (times->tuning_ms > 0)
        fprintf(stream, "; the tuner worked for %s", format_time(times->tuning_ms * 1e3).text);
    fputc('\n', stream);
}

static void print_hot_kernel(FILE *stream, const struct hot_kernel *kernel, bool complete)
{
    fprintf(stream, "  %5.1f%%", 100 * kernel->share);
    print_text(stream, "  ", kernel->label);
    fputs(": ", stream);
    if (kernel->reason)
        print_lines(stream, kernel->reason, complete);
    else
        fprintf(stream, "%.2fx as fast, which saved %s", kernel->gain,
                format_time(kernel->saved_ms * 1e3).text);
    fputc('\n', stream);
}

static void print_program(FILE *stream, const struct hot_kernels *program, bool complete)
{
    print_text(stream, "program: ", program->program);
    fprintf(stream, ", %s, the latest at %s\n", format_count((uint64_t)program->runs, "run").text,
            format_date(program->time_s).text);
    size_t listed = complete || program->count < MOST_KERNELS ? program->count : MOST_KERNELS;
    for (size_t i = 0; i < listed; i++)
        print_hot_kernel(stream, &program->items[i], complete);
    if (listed < program->count)
        fprintf(stream, "  and %s; --all lists them\n",
                format_count(program->count - listed, "more kernel").text);
    print_times(stream, "latest run", &program->latest);
    if (program->runs > 1)
        print_times(stream, "all runs", &program->total);
    fputc('\n', stream);
}

void report_write_text(FILE *stream, const struct report *report, bool complete)
{
    for (size_t i = 0; i < report->program_count; i++)
        print_program(stream, &report->programs[i], complete);
    if (!report->entry_count) {
        print_text(stream, "No decisions in ", report->cache);
        fputs(report->program_count
                  ? ". A kernel is tuned once its runs together have used enough GPU time.\n"
                  : ". `ktune run -- APP` makes them.\n",
              stream);
    }
    for (size_t i = 0; i < report->entry_count; i++) {
        const struct cache_entry *stored = &report->entries[i].stored;
        const struct cache_entry *previous = i ? &report->entries[i - 1].stored : NULL;
        if (!previous || !text_equals(stored->policy, previous->policy) ||
            !text_equals(stored->gpu, previous->gpu)) {
            print_text(stream, i ? "\npolicy: " : "policy: ", stored->policy);
            print_text(stream, "\nGPU: ", stored->gpu);
            fputc('\n', stream);
        }
        print_entry(stream, &report->entries[i], complete);
    }
    print_remarks(stream, "\n", &report->remarks);
}
