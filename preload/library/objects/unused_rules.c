#include "preload/library/objects/unused_rules.h"

#include "policy/base/hash_table.h"
#include "policy/base/suggest.h"
#include "preload/common/log.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* These bound the memory of a program that generates kernels, and the time that its exit takes. */
#define MAX_NAMES 4096
#define MAX_WARNINGS 8

#define NEAREST_NAMES 3

enum {
    MET_KERNEL = 1,
    MET_OTHER_CODE = 2,
};

struct name {
    UT_hash_handle hh;
    char text[];
};

static pid_t first_process;
static const struct policy *watched;
static atomic_uint *findings; /* One for each rule. */

/* Guards the names. Only the first process takes it, so a fork cannot inherit it held. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct name *names;

__attribute__((constructor)) static void note_process(void)
{
    if (!first_process)
        first_process = getpid();
}

static bool is_users(const struct rule *rule)
{
    return !rule->is_shipped && !rule->is_automatic;
}

void unused_rules_start(const struct policy *policy)
{
    /* Another library's constructor may use the driver before ours has run. */
    note_process();
    watched = policy;
    for (size_t i = 0; !findings && i < policy->rule_count; i++)
        if (is_users(&policy->rules[i]))
            findings = calloc(policy->rule_count, sizeof *findings);
}

static void note(const struct rule *rule, unsigned finding)
{
    /* The rules that `for_kernels` brings in later lie elsewhere, and are not watched. */
    size_t index = findings ? ((uintptr_t)rule - (uintptr_t)watched->rules) / sizeof *rule : 0;
    if (findings && index < watched->rule_count)
        findings[index] |= finding;
}

void unused_rules_note_match(const struct rule *rule)
{
    note(rule, MET_KERNEL);
}

void unused_rules_note_other_code(const struct rule *rule)
{
    note(rule, MET_OTHER_CODE);
}

static void add_name(const char *text)
{
    struct name *name;
    HASH_FIND_STR(names, text, name);
    size_t size = strlen(text) + 1;
    if (name || HASH_COUNT(names) == MAX_NAMES || !(name = malloc(sizeof *name + size)))
        return;
    memcpy(name->text, text, size);
    HASH_ADD_STR(names, text, name);
    if (!name->hh.tbl)
        free(name);
}

void unused_rules_note_kernel(const struct kernel_names *kernel)
{
    if (!findings || getpid() != first_process)
        return;
    pthread_mutex_lock(&lock);
    add_name(kernel_names_plain(kernel));
    pthread_mutex_unlock(&lock);
}

/* The part of a pattern that stands for the bare name: "blur" in "*image::blur<float>". */
static struct suggestion bare_name(const char *pattern)
{
    const char *start = pattern + strspn(pattern, "*");
    const char *end = start + strcspn(start, "<(");
    for (const char *at = start; at < end; at++)
        if (*at == ':' || *at == ' ')
            start = at + 1;
    while (end > start && end[-1] == '*')
        end--;
    return (struct suggestion){.word = start, .length = (size_t)(end - start)};
}

/* The caller frees the list. */
static char *list_nearest(const char *pattern)
{
    const char *chosen[NEAREST_NAMES] = {0};
    struct text_builder list = {0};
    for (size_t count = 0; count < NEAREST_NAMES && count < HASH_COUNT(names); count++) {
        struct suggestion nearest = bare_name(pattern);
        for (const struct name *name = names; name; name = name->hh.next) {
            size_t i = 0;
            while (i < count && chosen[i] != name->text)
                i++;
            if (i == count)
                suggestion_offer(&nearest, name->text);
        }
        chosen[count] = nearest.best;
        text_append_format(&list, "%s`%s`", count ? ", " : "", nearest.best);
    }
    return list.length ? text_finish(&list) : NULL;
}

static void warn(const struct rule *rule, unsigned finding)
{
    if (finding & MET_OTHER_CODE) {
        log_line(LOG_WARN,
                 "%s:%u: rule %s matched no launch: its kernel has another `code`; "
                 "`ktune profile` shows which",
                 rule->file, rule->line, rule->name);
        return;
    }
    char *nearest = list_nearest(rule->patterns[0]);
    if (nearest)
        log_line(LOG_WARN, "%s:%u: rule %s matched no launch; the nearest kernels that ran are %s",
                 rule->file, rule->line, rule->name, nearest);
    free(nearest);
}

static bool is_repeat(const struct rule *rule, const struct rule *first)
{
    return rule->line == first->line && rule->column == first->column &&
           strcmp(rule->file, first->file) == 0;
}

static void warn_of_all(void)
{
    const struct rule *end = watched->rules + watched->rule_count;
    size_t count = 0;
    for (const struct rule *rule = watched->rules; rule < end;) {
        const struct rule *first = rule;
        unsigned finding = 0;
        for (; rule < end && is_repeat(rule, first); rule++)
            finding |= findings[rule - watched->rules];
        if (is_users(first) && !(finding & MET_KERNEL) && count++ < MAX_WARNINGS)
            warn(first, finding);
    }
    if (count > MAX_WARNINGS)
        log_line(LOG_WARN, "in all, %zu rules matched no launch", count);
}

/* It does not wait for the lock, since `exit` may come from a signal handler. A thread that holds
 * it is still meeting new kernels, so it would be too early to tell anyway. */
__attribute__((destructor)) static void finish(void)
{
    if (getpid() != first_process || pthread_mutex_trylock(&lock) != 0)
        return;
    if (names)
        warn_of_all();
    pthread_mutex_unlock(&lock);
}
