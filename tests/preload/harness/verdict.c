#include "tests/preload/harness/verdict.h"

#include "tests/preload/harness/world.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATOR "; "
#define CONTINUATION "ktune:   "
#define INFORMATION "ktune: info: "

static bool fits(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static void expand_story(struct text_list *patterns, const char *story)
{
    while (*story) {
        const char *end = strstr(story, SEPARATOR) ?: strchr(story, '\0');
        char *pattern = strndup(story, (size_t)(end - story));
        long count = 1;
        if (fits("* x+([0-9])", pattern)) {
            char *space = strrchr(pattern, ' ');
            count = strtol(space + strlen(" x"), NULL, 10);
            *space = '\0';
        }
        while (count-- > 0)
            text_list_add(patterns, strdup(pattern));
        free(pattern);
        story = *end ? end + strlen(SEPARATOR) : end;
    }
}

static void judge_order(struct text_list *faults, const char *story, const struct text_list *lines)
{
    struct text_list patterns = {0};
    expand_story(&patterns, story);
    for (size_t i = 0; i < patterns.count || i < lines->count; i++) {
        const char *pattern = i < patterns.count ? patterns.items[i] : NULL;
        const char *line = i < lines->count ? lines->items[i] : NULL;
        if (!pattern || !line || !fits(pattern, line)) {
            text_list_add(faults, text_format("event %zu is `%s`, not `%s`", i + 1,
                                              line ?: "the end", pattern ?: "the end"));
            break;
        }
    }
    text_list_clear(&patterns);
}

/* Gives the number of patterns. */
static size_t judge_presence(struct text_list *faults, const char *noun,
                             const char *const patterns[MAX_PATTERNS],
                             const struct text_list *lines)
{
    size_t count = 0;
    for (; count < MAX_PATTERNS && patterns[count]; count++) {
        bool found = false;
        for (size_t i = 0; !found && i < lines->count; i++)
            found = fits(patterns[count], lines->items[i]);
        if (!found)
            text_list_add(faults, text_format("no %s is `%s`", noun, patterns[count]));
    }
    return count;
}

static void add_messages(struct text_list *messages, const char *text, bool is_log)
{
    for (const char *end; *text; text = end + (*end != '\0')) {
        end = strchrnul(text, '\n');
        while (*end && text_after(end + 1, CONTINUATION))
            end = strchrnul(end + 1, '\n');
        if (!is_log || !text_after(text, INFORMATION))
            text_list_add(messages, strndup(text, (size_t)(end - text)));
    }
}

static void judge_messages(struct text_list *faults, const struct run *run,
                           const struct evidence *evidence)
{
    struct text_list messages = {0};
    add_messages(&messages, evidence->child->errors, false);
    add_messages(&messages, evidence->log, true);
    size_t expected = judge_presence(faults, "message", run->messages, &messages);
    if (messages.count != expected)
        text_list_add(faults, text_format("%zu messages, not %zu", messages.count, expected));
    text_list_clear(&messages);
}

static void judge_streams(struct text_list *faults, const struct run *run,
                          const struct evidence *evidence)
{
    const struct child *child = evidence->child, *bare = evidence->bare;
    if (child->status != run->status)
        text_list_add(faults, text_format("the status is %d, not %d", child->status, run->status));
    if (!fits(run->output ?: "", child->output))
        text_list_add(faults, text_format("the output is not `%s`", run->output ?: ""));
    judge_messages(faults, run, evidence);
    if (run->log && !fits(run->log, evidence->log))
        text_list_add(faults, text_format("the log is not `%s`", run->log));
    if (run->not_in_log && strstr(evidence->log, run->not_in_log))
        text_list_add(faults, text_format("the log has `%s`", run->not_in_log));
    if (bare && (bare->status != child->status || strcmp(bare->output, child->output) != 0 ||
                 strcmp(bare->errors, child->errors) != 0))
        text_list_add(faults, text_format("without the library the status is %d, after:\n%s%s",
                                          bare->status, bare->output, bare->errors));
}

static void judge_trace(struct text_list *faults, const struct run *run, const struct story *story)
{
    for (size_t i = 0; i < story->flaws.count; i++)
        text_list_add(faults, strdup(story->flaws.items[i]));
    if (run->decisions || run->varies)
        judge_order(faults, run->decisions ?: "", &story->decisions);
    else
        judge_order(faults, run->story ?: "", &story->events);
    judge_presence(faults, "candidate", run->candidates, &story->candidates);
    for (size_t i = 0; run->all_right && i < story->candidates.count; i++)
        if (!fits("* @(ok|ok spills|skipped: *)", story->candidates.items[i]))
            text_list_add(faults, text_format("a candidate is `%s`", story->candidates.items[i]));
    if (run->most_candidates && story->candidates.count > run->most_candidates)
        text_list_add(faults, text_format("%zu candidates were tried, over the limit of %u",
                                          story->candidates.count, run->most_candidates));
}

static size_t count_events(const struct run *run, const char *pattern)
{
    struct text_list events = {0};
    expand_story(&events, run->decisions ?: run->story ?: "");
    size_t count = 0;
    for (size_t i = 0; i < events.count; i++)
        count += fits(pattern, events.items[i]);
    text_list_clear(&events);
    return count;
}

static bool has_every_line(const char *text, const char *lines)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        if (!memmem(text, strlen(text), lines, (size_t)(end + 1 - lines)))
            return false;
    return true;
}

static bool launches_agree(const struct run *run, const char *launches, const char *known)
{
    if (!run->decisions)
        return strcmp(launches, known) == 0;
    return count_events(run, "@(tuned|cached) \\*") ||
           (has_every_line(launches, known) && has_every_line(known, launches));
}

static void judge_launches(struct text_list *faults, const struct run *run,
                           const struct evidence *evidence)
{
    /* Two lists that both lack launches would agree. */
    size_t listed = 0;
    for (const char *letter = evidence->launches; *letter; letter++)
        listed += *letter == '\n';
    size_t expected = count_events(run, "!(@(tuned|cached|declined|captured) *|* CUDA_ERROR*)");
    if (listed < expected + (run->launches_as_before && !expected))
        text_list_add(faults, text_format("the driver ran only %zu launches", listed));
    if (evidence->known_launches &&
        !launches_agree(run, evidence->launches, evidence->known_launches))
        text_list_add(faults, strdup("the driver ran other launches than with the trace"));
}

static void judge_processes(struct text_list *faults, const struct run *run,
                            const struct evidence *evidence)
{
    const struct child *child = evidence->child;
    /* A long trace is written by a process of its own. */
    bool may_have_more = run->varies && evidence->traced;
    if (child->trouble)
        text_list_add(faults, strdup(child->trouble));
    bool tunes = count_events(run, "tuned *");
    bool needs_none =
        run->varies || ((run->story || run->decisions) && !count_events(run, "declined *"));
    if (needs_none && !tunes && !run->starts_tuner && !may_have_more && child->orphans)
        text_list_add(faults, strdup("it started a second process, and had nothing to tune"));
    if ((tunes || run->starts_tuner) && !run->adopts && !child->orphans)
        text_list_add(faults, strdup("it started no second process"));
    if (run->tuners && !may_have_more && child->orphans != run->tuners)
        text_list_add(faults,
                      text_format("it started %u tuners, not %u", child->orphans, run->tuners));

    glob_t reports = {0};
    glob("sanitizer.*", 0, NULL, &reports);
    for (size_t i = 0; i < reports.gl_pathc; i++)
        text_list_add(faults, world_read(reports.gl_pathv[i]));
    globfree(&reports);
}

void verdict_judge(struct text_list *faults, const struct run *run, const struct evidence *evidence)
{
    judge_streams(faults, run, evidence);
    judge_trace(faults, evidence->traced ? run : &(struct run){0}, evidence->story);
    if (!world.on_gpu && !run->varies)
        judge_launches(faults, run, evidence);
    judge_processes(faults, run, evidence);
}
