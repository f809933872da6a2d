/* Steps that go on launching `increment` on the same operands while something happens in the
 * background. Those that wait have no limit of their own: the harness ends a run that hangs. */
#include "tests/preload/app/app.h"

#include <fnmatch.h>
#include <unistd.h>

#define ROUND_LAUNCHES 4

/* It leaves the cores to a tuner, which has the lowest priority. */
#define PAUSE_US 1000

static struct {
    struct increment operands;
    float start;
    int launches;
    bool is_unchecked;
} loop;

/* New operands, where x begins at this value. A step that ends the context is followed by this. */
static void begin(const char *start)
{
    loop.start = strtof(start, NULL);
    loop.operands = (struct increment){memory_new(app.n, (struct ramp){loop.start, 1}),
                                       memory_new(1, (struct ramp){0, 0})};
    loop.launches = 0;
    loop.is_unchecked = false;
}

/* For data on which a flawed winner is to run. */
static void begin_unchecked(const char *start)
{
    begin(start);
    loop.is_unchecked = true;
}

static void launch_once(void)
{
    if (!loop.operands.x)
        begin("");
    increment_launch(&loop.operands);
    loop.launches++;
}

static int read_mark(void)
{
    int mark;
    memory_read(&mark, loop.operands.seen, sizeof mark);
    return mark;
}

/* Gives the mark of its last launch. */
static int run_round(void)
{
    usleep(PAUSE_US);
    for (int i = 0; i < ROUND_LAUNCHES; i++)
        launch_once();
    return read_mark();
}

static void check(void)
{
    if (!loop.is_unchecked)
        memory_expect(loop.operands.x, app.n, (struct ramp){loop.start + (float)loop.launches, 1},
                      0);
}

bool loop_is_logged(const char *part)
{
    char pattern[256];
    char *text = NULL;
    size_t capacity = 0;
    snprintf(pattern, sizeof pattern, "*%s*", part);
    FILE *log = fopen("log.txt", "re");
    if (!log)
        return false;
    bool has_text = getdelim(&text, &capacity, '\0', log) > 0;
    if (has_text && strstr(text, "error:"))
        errx(1, "the log tells of an error, so `%s` is not awaited", part);
    bool fits = has_text && fnmatch(pattern, text, 0) == 0;
    free(text);
    fclose(log);
    return fits;
}

static void print_mark(const char *argument)
{
    (void)argument;
    check();
    printf("%d ", read_mark());
}

static void run_rounds(const char *count)
{
    for (int i = 0; i < app_number(count, 1); i++)
        run_round();
    print_mark("");
}

/* No launch is queued behind another. */
static void run_one_by_one(const char *count)
{
    for (int i = 0; i < app_number(count, 1); i++) {
        launch_once();
        read_mark();
    }
    print_mark("");
}

static void run_until_mark(const char *mark)
{
    while (run_round() != app_number(mark, 0))
        continue;
    check();
}

static void run_until_logged(const char *part)
{
    do
        run_round();
    while (!loop_is_logged(part));
    check();
}

static void run_until_file(const char *path)
{
    do
        run_round();
    while (access(path, F_OK) < 0);
    print_mark("");
}

static void await_logged(const char *part)
{
    while (!loop_is_logged(part))
        usleep(PAUSE_US);
}

/* These three call nothing that waits for the GPU. */
static void queue(const char *count)
{
    for (int i = 0; i < app_number(count, 1); i++) {
        usleep(PAUSE_US);
        launch_once();
    }
}

static void queue_until_logged(const char *part)
{
    while (!loop_is_logged(part))
        queue("1");
}

static void flood_until_logged(const char *part)
{
    while (!loop_is_logged(part))
        for (int i = 0; i < ROUND_LAUNCHES; i++)
            launch_once();
}

const struct step loop_steps[] = {
    {"begin", begin},
    {"begin-unchecked", begin_unchecked},
    {"mark", print_mark},
    {"rounds", run_rounds},
    {"one-by-one", run_one_by_one},
    {"until-mark", run_until_mark},
    {"until", run_until_logged},
    {"until-file", run_until_file},
    {"await", await_logged},
    {"queue", queue},
    {"queue-until", queue_until_logged},
    {"flood-until", flood_until_logged},
    {0},
};
