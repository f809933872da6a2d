/* A report as one HTML page, which has no scripts and loads nothing. */
#include "policy/base/chars.h"
#include "policy/base/hash.h"
#include "preload/cli/format.h"
#include "preload/cli/kernel_labels.h"
#include "preload/cli/report/data.h"

#include <math.h>
#include <string.h>

#define WIDTH 900
#define HEIGHT 250
#define LEFT 80
#define RIGHT (WIDTH - 10)
#define TOP 10
#define BOTTOM (HEIGHT - 30)
#define SHORTEST_US 0.001
#define LONGEST_US 1e12

/* In decades. */
struct scale {
    double low;
    double high;
};

static double decades(double microseconds)
{
    return log10(fmin(fmax(microseconds, SHORTEST_US), LONGEST_US));
}

static double height_of(const struct scale *scale, double microseconds)
{
    return BOTTOM -
           (BOTTOM - TOP) * (decades(microseconds) - scale->low) / (scale->high - scale->low);
}

static struct scale fit_scale(const struct report_entry *entry, size_t timed)
{
    double original = decades(entry->stored.decision.original_us);
    struct scale scale = {original, original};
    for (size_t i = 0; i < timed; i++) {
        double value = decades(entry->candidates[i].result.us);
        scale = (struct scale){fmin(scale.low, value), fmax(scale.high, value)};
    }
    /* At least half a decade, which always holds a tick. */
    double margin = fmax((scale.high - scale.low) / 10, (0.5 - (scale.high - scale.low)) / 2);
    return (struct scale){scale.low - margin, scale.high + margin};
}

static void write_ticks(FILE *stream, const struct scale *scale)
{
    static const int steps[] = {1, 2, 5};
    size_t step_count = scale->high - scale->low > 3 ? 1 : COUNT_OF(steps);
    for (int power = (int)floor(scale->low); power <= (int)scale->high; power++) {
        for (size_t i = 0; i < step_count; i++) {
            double tick = steps[i] * pow(10, power);
            if (log10(tick) < scale->low || log10(tick) > scale->high)
                continue;
            double y = height_of(scale, tick);
            fprintf(stream,
                    "<path class=tick d='M%d %.1fH%d'/>"
                    "<text x=%d y=%.1f text-anchor=end>%.10g &micro;s</text>\n",
                    LEFT, y, RIGHT, LEFT - 6, y + 4, tick);
        }
    }
}

static void write_chart(FILE *stream, const struct report_entry *entry, size_t timed)
{
    struct scale scale = fit_scale(entry, timed);
    fprintf(stream, "<svg viewBox='0 0 %d %d' role=img aria-label='Times of the candidates'>\n",
            WIDTH, HEIGHT);
    write_ticks(stream, &scale);
    /* The winner comes last, so that no other dot hides it. */
    for (size_t i = timed; i-- > 0;) {
        const struct report_candidate *candidate = &entry->candidates[i];
        bool won = !candidate->reason;
        fprintf(stream, "<circle%s cx=%.1f cy=%.1f r='%d'/>\n", won ? " class=won" : "",
                LEFT + 8 + (RIGHT - LEFT - 16) * ((double)i + 0.5) / (double)timed,
                height_of(&scale, candidate->result.us), won ? 5 : 3);
    }
    double y = height_of(&scale, entry->stored.decision.original_us);
    fprintf(stream,
            "<path class=original d='M%d %.1fH%d'/><text x=%d y=%.1f>the original</text>\n"
            "<text x=%d y=%d text-anchor=middle>%zu timed candidates, the fastest first</text>\n"
            "</svg>\n",
            LEFT, y, RIGHT, LEFT + 24, y - 6, (LEFT + RIGHT) / 2, HEIGHT - 10, timed);
}

/* Further candidates are folded away, and the timed ones get a chart of their own. */
#define MOST_SHOWN 10

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy"
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<title>ktune report</title>\n<style>\n"
    ":root { color-scheme: light dark; --won: #1a9850; --other: #6f9bd1; --original: #d9822b }\n"
    "body { font: 15px/1.45 system-ui, sans-serif; max-width: 68em; margin: 2em auto;"
    " padding: 0 1em; overflow-wrap: anywhere }\n"
    "h2 { margin: 2em 0 .3em; font-size: 1.2em }\n"
    "p { margin: .5em 0 }\n"
    "code { font: .9em ui-monospace, monospace }\n"
    "table { border-collapse: collapse; width: 100%; table-layout: fixed }\n"
    "th, td { text-align: left; vertical-align: top; padding: .25em .6em;"
    " border-bottom: 1px solid #8884 }\n"
    ".number { text-align: right; width: 6em; font-variant-numeric: tabular-nums }\n"
    ".aside { opacity: .7; font-weight: normal }\n"
    ".reason { white-space: pre-wrap }\n"
    ".remark { border-left: 4px solid var(--original); background: #d9822b18; padding: .4em .8em "
    "}\n"
    ".warning { border: 2px solid #d73027; background: #d7302718; padding: .4em .8em }\n"
    "b.alert { color: #d73027 }\n"
    "h3 { margin: 1em 0 .2em; font-size: 1em }\n"
    "ul { margin: .2em 0 .8em }\n"
    ".bar { height: 1em; margin-top: .2em; min-width: 2px; background: var(--other) }\n"
    ".original .bar { background: var(--original) }\n"
    ".won .bar { background: var(--won) }\n"
    "tr.won { font-weight: 600 }\n"
    "summary { cursor: pointer; padding: .4em .6em }\n"
    "svg { width: 100%; font-size: 12px; fill: currentColor }\n"
    "circle { fill: var(--other) }\n"
    "circle.won { fill: var(--won) }\n"
    "path.tick { stroke: #8884 }\n"
    "path.original { stroke: var(--original); stroke-width: 2; stroke-dasharray: 6 4 }\n"
    "</style>\n<h1>ktune report</h1>\n";

/* All that comes from the cache goes through here, and only ever between tags. */
static void write_text(FILE *stream, const char *markup, const char *text)
{
    fputs(markup, stream);
    while (text && *text) {
        size_t length = strcspn(text, "<>&\"'");
        chars_print(stream, text, length, "\n");
        text += length;
        if (*text)
            fprintf(stream, "&#%d;", *text++);
    }
}

static void write_time_cell(FILE *stream, double microseconds)
{
    fputs("<td class=number>", stream);
    if (microseconds > 0)
        fprintf(stream, "%s &micro;s", format_microseconds(microseconds).text);
}

static void write_paragraphs(FILE *stream, const char *markup, const struct text_list *texts)
{
    for (size_t i = 0; i < texts->count; i++) {
        write_text(stream, markup, texts->items[i]);
        fputs("</p>\n", stream);
    }
}

static void write_remarks(FILE *stream, const struct text_list *remarks)
{
    write_paragraphs(stream, "<p class=remark>", remarks);
}

static void write_section(FILE *stream, const char *heading, const struct text_list *lines)
{
    if (!lines->count)
        return;
    fprintf(stream, "<h3>%s</h3>\n<ul>", heading);
    for (size_t i = 0; i < lines->count; i++)
        write_text(stream, "\n<li>", lines->items[i]);
    fputs("\n</ul>\n", stream);
}

static void write_times(FILE *stream, const char *lead, const struct usage_times *times)
{
    fprintf(stream, "<p><b>%s:</b> %s", lead, hot_kernels_format_times(times).text);
    if (times->tuning_ms > 0)
        fprintf(stream, "; the tuner worked for %s", format_time(times->tuning_ms * 1e3).text);
    fputs(".</p>\n", stream);
}

static void write_hot_kernel(FILE *stream, const struct hot_kernel *kernel)
{
    write_text(stream, kernel->reason ? "<tr><td>" : "<tr class=won><td>", kernel->label);
    fprintf(stream, "<td class=number>%.1f%%<td><div class=bar style='width: %.1f%%'></div>",
            100 * kernel->share, 100 * kernel->share);
    if (kernel->reason)
        write_text(stream, "<td class=reason>", kernel->reason);
    else
        fprintf(stream, "<td>%.2f&times; as fast, which saved %s", kernel->gain,
                format_time(kernel->saved_ms * 1e3).text);
    fputs("</td>\n", stream);
}

static void write_program(FILE *stream, const struct hot_kernels *program)
{
    write_text(stream, "<h2>", program->program);
    fprintf(stream, " <span class=aside>%s, the latest at %s</span></h2>\n",
            format_count((uint64_t)program->runs, "run").text, format_date(program->time_s).text);
    write_times(stream, "Latest run", &program->latest);
    if (program->runs > 1)
        write_times(stream, "All runs", &program->total);
    if (!program->count)
        return;
    fputs("<table><col style='width: 34%'><col style='width: 7em'><col style='width: 20%'><col>\n"
          "<tr><th>Hot kernel<th class=number>Share<th><th>Gain in the latest run\n",
          stream);
    for (size_t i = 0; i < program->count; i++)
        write_hot_kernel(stream, &program->items[i]);
    fputs("</table>\n", stream);
}

static void write_overview_row(FILE *stream, const struct report_entry *entry, size_t index,
                               const char *label)
{
    fprintf(stream, "<tr><td><a href='#decision-%zu'>", index);
    write_text(stream, "", entry->stored.rule);
    fputs(entry->is_outdated ? "</a> (outdated)" : "</a>", stream);
    fputs(entry->warnings.count ? " <b class=alert>WARNING</b>" : "", stream);
    if (label && !text_equals(label, entry->stored.rule))
        write_text(stream, "<br>", label);
    write_text(stream, "<td>", entry->stored.key);
    fputs("<td>", stream);
    if (entry->winner)
        write_text(stream, "", entry->winner);
    else
        fputs(entry->stored.decision.declined ? "<i>declined</i>" : "<i>not tuned</i>", stream);
    write_time_cell(stream, entry->stored.decision.original_us);
    write_time_cell(stream, entry->stored.decision.winner_us);
    fputs("<td class=number>", stream);
    if (entry->speedup > 0)
        fprintf(stream, "%.2f&times;", entry->speedup);
    fputc('\n', stream);
}

/* Gives its place in the list, which it joins if it is new. */
static size_t find_kernel(struct text_list *kernels, const struct report_entry *entry)
{
    size_t i = 0;
    while (i < kernels->count && !text_equals(kernels->items[i], entry->kernel))
        i++;
    if (i == kernels->count)
        text_list_add(kernels, strdup(text_or_empty(entry->kernel)));
    return i;
}

/* One rule may take many kernels, so each row also names its own. */
static void write_overview_rows(FILE *stream, const struct report *report)
{
    struct text_list kernels = {0};
    struct text_list labels = {0};
    for (size_t i = 0; i < report->entry_count; i++)
        find_kernel(&kernels, &report->entries[i]);
    kernel_labels_add(&labels, &kernels);
    for (size_t i = 0; i < report->entry_count; i++) {
        const struct report_entry *entry = &report->entries[i];
        write_overview_row(stream, entry, i,
                           labels.failed ? NULL : labels.items[find_kernel(&kernels, entry)]);
    }
    text_list_clear(&kernels);
    text_list_clear(&labels);
}

static void write_overview(FILE *stream, const struct report *report)
{
    if (!report->entry_count) {
        fputs("<p>No decisions. <code>ktune run -- APP</code> makes them.</p>\n", stream);
        return;
    }
    fputs("<table>\n<tr><th>Rule and kernel<th>Key<th>Winner<th class=number>Original"
          "<th class=number>Tuned<th class=number>Speed-up\n",
          stream);
    write_overview_rows(stream, report);
    fputs("</table>\n", stream);
}

static void write_bar(FILE *stream, double microseconds, double longest)
{
    write_time_cell(stream, microseconds);
    fprintf(stream, "<td><div class=bar style='width: %.1f%%'></div>",
            longest > 0 ? 100 * microseconds / longest : 0);
}

static void write_original(FILE *stream, const struct report_entry *entry, double longest)
{
    bool won = decision_keeps_original(&entry->stored.decision);
    fprintf(stream, "<tr class=%s><td>the original", won ? "won" : "original");
    write_bar(stream, entry->stored.decision.original_us, longest);
    if (won)
        fputs("<td>the winner\n", stream);
    else
        fprintf(stream, "<td>%.2fx the winner's time\n", entry->speedup);
}

static void write_candidate(FILE *stream, const struct report_candidate *candidate, double longest)
{
    bool won = !candidate->reason;
    double microseconds = candidate->result.us;
    write_text(stream, won ? "<tr class=won><td>" : "<tr><td>", candidate->label);
    if (microseconds > 0)
        write_bar(stream, microseconds, longest);
    fprintf(stream, "<td class=reason%s>", microseconds > 0 ? "" : " colspan=3");
    write_text(stream, "", won ? "the winner" : candidate->reason);
    fputs("</td>\n", stream);
}

/* Each table has a scale of its own, so that a very slow candidate does not flatten the best. */
static void write_table(FILE *stream, const struct report_entry *entry, size_t first, size_t end,
                        bool original)
{
    double longest = original ? entry->stored.decision.original_us : 0;
    for (size_t i = first; i < end; i++)
        longest = fmax(longest, entry->candidates[i].result.us);
    fputs("<table><col style='width: 34%'><col style='width: 7em'>"
          "<col style='width: 26%'><col>\n",
          stream);
    if (original)
        write_original(stream, entry, longest);
    for (size_t i = first; i < end; i++)
        write_candidate(stream, &entry->candidates[i], longest);
    fputs("</table>\n", stream);
}

static void write_group(FILE *stream, const struct report_entry *entry, size_t first, size_t end,
                        bool timed)
{
    size_t fold = end - first > MOST_SHOWN ? first + MOST_SHOWN : end;
    if (timed || first < end)
        write_table(stream, entry, first, fold, timed);
    if (fold == end)
        return;
    fprintf(stream, "<details><summary>%zu more that %s</summary>\n", end - fold,
            timed ? "were slower" : "failed or were skipped");
    write_table(stream, entry, fold, end, false);
    fputs("</details>\n", stream);
}

static void write_entry(FILE *stream, const struct report_entry *entry, size_t index)
{
    fprintf(stream, "<h2 id=decision-%zu>", index);
    write_text(stream, "", entry->title);
    write_text(stream, " <span class=aside>", entry->stored.key);
    write_text(stream, "</span></h2>\n<p><code>", entry->kernel);
    write_text(stream, "</code></p>\n<p class=aside>", entry->stored.policy);
    write_text(stream, " &middot; ", entry->stored.gpu);
    fprintf(stream, " &middot; code " HASH_FORMAT "%s &middot; %s</p>\n", entry->stored.code,
            entry->stored.deterministic ? " &middot; deterministic mode" : "",
            format_date(entry->stored.time_s).text);
    if (entry->stored.decision.declined) {
        write_text(stream, "<p class=reason><b>Declined:</b> ", entry->stored.decision.declined);
        fputs("</p>\n", stream);
    }
    write_paragraphs(stream, "<p class=warning><b class=alert>WARNING:</b> ", &entry->warnings);
    write_remarks(stream, &entry->remarks);
    write_section(stream, "What the winner changed", &entry->changes);
    write_section(stream, "What was not allowed", &entry->obstacles);
    if (!entry->winner)
        return;
    if (entry->timed_count > MOST_SHOWN)
        write_chart(stream, entry, entry->timed_count);
    write_group(stream, entry, 0, entry->timed_count, true);
    write_group(stream, entry, entry->timed_count, entry->candidate_count, false);
}

void report_write_html(FILE *stream, const struct report *report)
{
    fputs(head, stream);
    write_text(stream, "<p class=aside>From the cache ", report->cache);
    fputs("</p>\n", stream);
    for (size_t i = 0; i < report->program_count; i++)
        write_program(stream, &report->programs[i]);
    if (report->program_count)
        fputs("<h2>Decisions</h2>\n", stream);
    write_overview(stream, report);
    write_remarks(stream, &report->remarks);
    for (size_t i = 0; i < report->entry_count; i++)
        write_entry(stream, &report->entries[i], i);
    fputs("</html>\n", stream);
}
