/* A report as one HTML page, which has no scripts and loads nothing. */
#include "preload/cache/decision.h"
#include "preload/cli/report/data.h"

#include <math.h>
#include <stdlib.h>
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

static struct scale fit_scale(json_object *entry, size_t timed)
{
    double original = decades(record_time(entry, "original_us"));
    struct scale scale = {original, original};
    for (size_t i = 0; i < timed; i++) {
        double value = decades(record_time(findings_at(record_get(entry, "candidates"), i), "us"));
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

static void chart_write(FILE *stream, json_object *entry, size_t timed)
{
    struct scale scale = fit_scale(entry, timed);
    fprintf(stream, "<svg viewBox='0 0 %d %d' role=img aria-label='Times of the candidates'>\n",
            WIDTH, HEIGHT);
    write_ticks(stream, &scale);
    /* The winner comes last, so that no other dot hides it. */
    for (size_t i = timed; i-- > 0;) {
        json_object *candidate = findings_at(record_get(entry, "candidates"), i);
        bool won = record_flag(candidate, "won");
        fprintf(stream, "<circle%s cx=%.1f cy=%.1f r='%d'/>\n", won ? " class=won" : "",
                LEFT + 8 + (RIGHT - LEFT - 16) * ((double)i + 0.5) / (double)timed,
                height_of(&scale, record_time(candidate, "us")), won ? 5 : 3);
    }
    double y = height_of(&scale, record_time(entry, "original_us"));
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
static void write_text(FILE *stream, const char *text)
{
    for (; text && *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(stream, "&#%d;", *text);
        else
            fputc(*text, stream);
    }
}

static void write_member(FILE *stream, const char *markup, json_object *record, const char *name)
{
    fputs(markup, stream);
    write_text(stream, record_text(record, name));
}

static void write_label(FILE *stream, json_object *record, const char *name)
{
    char *label = findings_label(record, name);
    write_text(stream, label);
    free(label);
}

static void write_time_cell(FILE *stream, double microseconds)
{
    fputs("<td class=number>", stream);
    if (microseconds > 0)
        findings_print_time(stream, microseconds, "&micro;s");
}

static void write_remarks(FILE *stream, json_object *record)
{
    json_object *remarks = record_get(record, "remarks");
    for (size_t i = 0; i < record_length(remarks); i++) {
        fputs("<p class=remark>", stream);
        write_text(stream, json_object_get_string(findings_at(remarks, i)));
        fputs("</p>\n", stream);
    }
}

static void write_overview_row(FILE *stream, json_object *entry, size_t index)
{
    fprintf(stream, "<tr><td><a href='#decision-%zu'>", index);
    write_member(stream, "", entry, "rule");
    fputs(record_flag(entry, "outdated") ? "</a> (outdated)" : "</a>", stream);
    write_member(stream, "<td>", entry, "key");
    fputs("<td>", stream);
    if (record_text(entry, "winner"))
        write_label(stream, entry, "winner");
    else
        fputs(record_text(entry, "declined") ? "<i>declined</i>" : "<i>not tuned</i>", stream);
    write_time_cell(stream, record_time(entry, "original_us"));
    write_time_cell(stream, record_time(entry, "winner_us"));
    fputs("<td class=number>", stream);
    if (record_get(entry, "speedup"))
        fprintf(stream, "%.2f&times;", record_time(entry, "speedup"));
    fputc('\n', stream);
}

static void write_overview(FILE *stream, json_object *entries)
{
    if (!record_length(entries)) {
        fputs("<p>No decisions. <code>ktune run -- APP</code> makes them.</p>\n", stream);
        return;
    }
    fputs("<table>\n<tr><th>Rule<th>Key<th>Winner<th class=number>Original"
          "<th class=number>Tuned<th class=number>Speed-up\n",
          stream);
    for (size_t i = 0; i < record_length(entries); i++)
        write_overview_row(stream, findings_at(entries, i), i);
    fputs("</table>\n", stream);
}

static void write_bar(FILE *stream, double microseconds, double longest)
{
    write_time_cell(stream, microseconds);
    fprintf(stream, "<td><div class=bar style='width: %.1f%%'></div>",
            longest > 0 ? 100 * microseconds / longest : 0);
}

static void write_original(FILE *stream, json_object *entry, double longest)
{
    bool won = strcmp(record_text_or(entry, "winner", ""), DECISION_ORIGINAL) == 0;
    fprintf(stream, "<tr class=%s><td>the original", won ? "won" : "original");
    write_bar(stream, record_time(entry, "original_us"), longest);
    if (won)
        fputs("<td>the winner\n", stream);
    else
        fprintf(stream, "<td>%.2fx the winner's time\n", record_time(entry, "speedup"));
}

static void write_candidate(FILE *stream, json_object *candidate, double longest)
{
    bool won = record_flag(candidate, "won");
    double microseconds = record_time(candidate, "us");
    fputs(won ? "<tr class=won><td>" : "<tr><td>", stream);
    write_label(stream, candidate, "variant");
    if (microseconds > 0)
        write_bar(stream, microseconds, longest);
    fprintf(stream, "<td class=reason%s>", microseconds > 0 ? "" : " colspan=3");
    write_text(stream, won ? "the winner" : record_text(candidate, "reason"));
    fputs("</td>\n", stream);
}

/* Each table has a scale of its own, so that a very slow candidate does not flatten the best. */
static void write_table(FILE *stream, json_object *entry, size_t first, size_t end, bool original)
{
    json_object *candidates = record_get(entry, "candidates");
    double longest = original ? record_time(entry, "original_us") : 0;
    for (size_t i = first; i < end; i++)
        longest = fmax(longest, record_time(findings_at(candidates, i), "us"));
    fputs("<table><col style='width: 34%'><col style='width: 7em'>"
          "<col style='width: 26%'><col>\n",
          stream);
    if (original)
        write_original(stream, entry, longest);
    for (size_t i = first; i < end; i++)
        write_candidate(stream, findings_at(candidates, i), longest);
    fputs("</table>\n", stream);
}

static void write_group(FILE *stream, json_object *entry, size_t first, size_t end, bool timed)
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

static void write_candidates(FILE *stream, json_object *entry)
{
    json_object *candidates = record_get(entry, "candidates");
    size_t count = record_length(candidates);
    size_t timed = 0;
    while (timed < count && record_time(findings_at(candidates, timed), "us") > 0)
        timed++;
    if (timed > MOST_SHOWN)
        chart_write(stream, entry, timed);
    write_group(stream, entry, 0, timed, true);
    write_group(stream, entry, timed, count, false);
}

static void write_entry(FILE *stream, json_object *entry, size_t index)
{
    fprintf(stream, "<h2 id=decision-%zu>", index);
    write_member(stream, "", entry, "rule");
    write_member(stream, " <span class=aside>", entry, "key");
    write_member(stream, "</span></h2>\n<p><code>", entry, "kernel");
    write_member(stream, "</code></p>\n<p class=aside>", entry, "policy");
    write_member(stream, " &middot; ", entry, "gpu");
    write_member(stream, " &middot; code ", entry, "code");
    if (record_flag(entry, "deterministic"))
        fputs(" &middot; deterministic mode", stream);
    fputs(" &middot; ", stream);
    findings_print_date(stream, entry);
    fputs("</p>\n", stream);
    if (record_text(entry, "declined")) {
        write_member(stream, "<p class=reason><b>Declined:</b> ", entry, "declined");
        fputs("</p>\n", stream);
    }
    write_remarks(stream, entry);
    if (record_text(entry, "winner"))
        write_candidates(stream, entry);
}

void findings_write_page(FILE *stream, json_object *findings)
{
    fputs(head, stream);
    write_member(stream, "<p class=aside>From the cache ", findings, "cache");
    fputs("</p>\n", stream);
    json_object *entries = record_get(findings, "decisions");
    write_overview(stream, entries);
    write_remarks(stream, findings);
    for (size_t i = 0; i < record_length(entries); i++)
        write_entry(stream, findings_at(entries, i), i);
    fputs("</html>\n", stream);
}
