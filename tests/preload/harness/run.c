#include "tests/preload/harness/run.h"

#include "tests/preload/harness/verdict.h"
#include "tests/preload/harness/world.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_PRINTED_BYTES 6000
#define MOST_PRINTED_LINES 40

static void write_policy(const char *rules)
{
    FILE *file = fopen("ktune.yaml", "we");
    if (!file || fprintf(file, "kernels:\n%s\n", rules) < 0 || fclose(file) != 0)
        err(1, "ktune.yaml");
}

static void run_aside(struct text_list *faults, const char *command)
{
    if (!command)
        return;
    struct child child = child_run(command);
    if (child.status != 0 || child.trouble)
        text_list_add(faults,
                      text_format("`%s` failed:\n%s%s", command, child.output, child.errors));
    child_clear(&child);
}

/* A sanitizer's library has to be the first that is loaded. TSan's is started only by code that is
 * built for it, and alone it would crash a shell. */
static char *command_line(const struct run *run, const char *preload)
{
    const char *sanitizer = world.sanitizer ?: "";
    if (!*preload && strstr(sanitizer, "libtsan"))
        sanitizer = "";
    return text_format("exec env LD_PRELOAD=\"%s %s\" %s %s %s %s", sanitizer, preload,
                       run->varies ? "KTUNE_LOG=info KTUNE_LOG_FILE=" WORLD_LOG
                                   : "KTUNE_AUDIT=none",
                       run->environment ?: "", run->command ?: "app", run->app ?: "");
}

static struct child run_bare(const struct run *run)
{
    char *command = command_line(run, "");
    struct child child = child_run(command);
    free(command);
    return child;
}

static void print_lines(const char *title, const struct text_list *lines)
{
    printf("--- %s\n", title);
    for (size_t i = 0; i < lines->count && i < MOST_PRINTED_LINES; i++)
        printf("%s\n", lines->items[i]);
}

static void print_text(const char *title, const char *text)
{
    if (*text)
        printf("--- %s\n%.*s\n", title, MOST_PRINTED_BYTES, text);
}

bool run_passes(const struct run *run, bool traced, char **known_launches)
{
    struct text_list faults = {0};
    struct evidence evidence = {.traced = traced || run->always_traced};
    char *last_launches = world_read(WORLD_LAUNCHES);
    world_set_traced(evidence.traced);
    if (run->rules)
        write_policy(run->rules);
    run_aside(&faults, run->before);
    remove(WORLD_TRACE);
    struct child bare = run->as_if_bare ? run_bare(run) : (struct child){0};
    remove(WORLD_LAUNCHES);
    remove(WORLD_LOG);
    char *command = command_line(run, run->preload ?: "$BUILD/libktune.so");
    struct child child = child_run(command);
    char *trace = world_read(WORLD_TRACE);
    char *launches = world_read(WORLD_LAUNCHES);
    char *log = world_read(WORLD_LOG);
    struct story story;
    story_read(&story, trace);
    evidence.child = &child;
    evidence.bare = run->as_if_bare ? &bare : NULL;
    evidence.story = &story;
    evidence.log = log;
    evidence.launches = launches;
    evidence.known_launches = run->launches_as_before ? last_launches : *known_launches;
    verdict_judge(&faults, run, &evidence);
    run_aside(&faults, run->after);
    if (evidence.traced)
        run_aside(&faults, run->after_trace);

    bool passed = !faults.count && !faults.failed;
    if (!passed) {
        print_text("command", command);
        print_lines("faults", &faults);
        print_text("standard output", child.output);
        print_text("standard error", child.errors);
        print_text("log", log);
        print_lines("story", run->varies ? &story.decisions : &story.events);
        print_lines("candidates", &story.candidates);
        print_text("trace", trace);
        print_text("launches", launches);
        print_text("launches to compare with", evidence.known_launches ?: "");
    }
    free(*known_launches);
    *known_launches = launches;
    free(last_launches);
    story_clear(&story);
    free(log);
    free(trace);
    child_clear(&child);
    free(command);
    child_clear(&bare);
    text_list_clear(&faults);
    return passed;
}
