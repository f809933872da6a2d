#include "tests/stress/scene.h"

#include "tests/preload/harness/story.h"
#include "tests/stress/probe/probe.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RULE_FORMAT                                                                                \
    "- {match: %s, args: 'float x[8], int seen[1], int tag', ignore: seen, key: tag,\n"            \
    "   budget_ms: 100000, max_keys: %ld, %s variants: [\n"                                        \
    "   {name: wrong, source: code/variants.cubin, kernel: advance_wrong},\n"                      \
    "   {name: right, source: code/variants.cubin, kernel: advance_right}]}\n"

static struct child last;
static char *last_command, *struck;

static void write_policy(const char *head, const char *keys, long other_rules, long max_keys)
{
    FILE *file = fopen("ktune.yaml", "we");
    assert_non_null(file);
    fprintf(file, "%s\nkernels:\n", head);
    for (long i = 0; i < other_rules; i++) {
        char name[32];
        snprintf(name, sizeof name, "other_%ld", i);
        fprintf(file, RULE_FORMAT, name, max_keys, keys);
    }
    fprintf(file, RULE_FORMAT, "advance", max_keys, keys);
    assert_int_equal(fclose(file), 0);
}

void scene_write_policy(long other_rules, long max_keys)
{
    write_policy("", "", other_rules, max_keys);
}

void scene_use_background(bool is_automatic)
{
    assert_int_equal(remove("code"), 0);
    assert_int_equal(symlink("stress/brisk", "code"), 0);
    write_policy(is_automatic ? "automatic: true" : "", "background: true,", 0, 64);
}

int scene_enter(void **state)
{
    (void)state;
    world_enter();
    char *programs = text_path(world.build, "tests/stress");
    int result = programs ? symlink(programs, "stress") : -1;
    free(programs);
    scene_write_policy(0, 64);
    return result ?: symlink("stress", "code");
}

int scene_leave(void **state)
{
    (void)state;
    world_leave();
    return 0;
}

void scene_reset(void)
{
    world_leave();
    assert_int_equal(scene_enter(NULL), 0);
}

void scene_expect(bool holds, const char *condition)
{
    if (holds)
        return;
    printf("--- command\n%s\n--- status %d; %s; struck at `%s`\n--- output\n%s--- errors\n%s",
           last_command, last.status, last.trouble ?: "no trouble", struck, last.output,
           last.errors);
    fail_msg("expected %s", condition);
}

static size_t print_sanitizer_reports(void)
{
    glob_t reports = {0};
    glob("sanitizer.*", 0, NULL, &reports);
    size_t count = reports.gl_pathc;
    for (size_t i = 0; i < count; i++) {
        char *report = world_read(reports.gl_pathv[i]);
        puts(report);
        free(report);
    }
    globfree(&reports);
    return count;
}

const struct child *scene_run(const char *format, ...)
{
    char *words;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&words, format, arguments);
    va_end(arguments);
    assert_true(length > 0);
    free(last_command);
    last_command = text_format("exec env %s", words);
    free(words);
    child_clear(&last);
    last = child_run(last_command);
    free(struck);
    struck = world_read(PROBE_FILE);
    SCENE_EXPECT(print_sanitizer_reports() == 0);
    SCENE_EXPECT(!last.trouble);
    return &last;
}

const char *scene_struck(void)
{
    return struck;
}

/* Line by line, since under TSan a list of all events would be copied for each new one. */
size_t scene_count(const char *pattern)
{
    FILE *trace = fopen("trace.jsonl", "re");
    if (!trace)
        return 0;
    size_t count = 0;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, trace) > 0;) {
        struct story story;
        story_read(&story, line);
        if (story.flaws.count)
            scene_expect(false, story.flaws.items[0]);
        count += story.events.count && fnmatch(pattern, story.events.items[0], FNM_EXTMATCH) == 0;
        story_clear(&story);
    }
    free(line);
    fclose(trace);
    return count;
}

void scene_expect_no_other_decision(void)
{
    glob_t files = {0};
    glob("cache/decisions/*/*.json", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *decision = world_read(files.gl_pathv[i]);
        scene_expect(strstr(decision, "\"winner\":\"right\"") != NULL, decision);
        free(decision);
    }
    globfree(&files);
}

void scene_expect_recovery(void)
{
    const struct child *next = scene_run("KTUNE_TRACE= " SCENE_APP " launch 2");
    SCENE_EXPECT(next->status == 0 && !*next->errors);
    SCENE_EXPECT(strcmp(next->output, "winner\n") == 0);
}
