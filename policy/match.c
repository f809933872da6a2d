#include "policy/match.h"

#include "policy/base/name_table.h"
#include "policy/name_parts.h"

#include <stdlib.h>
#include <string.h>

#define CUTS 7
#define MAX_FORMS (1 + 2 * CUTS)
#define SHORT_PATTERN 256

struct kernel_names {
    char *plain;
    char *instance;
    char *forms[MAX_FORMS]; /* Normalized, and all different. */
    size_t form_count;
};

static bool add_form(struct kernel_names *names, const char *text, size_t length, bool as_source)
{
    char *form = strndup(text, length);
    if (!form)
        return false;
    if (as_source)
        name_drop_unspelt(form);
    /* With nothing dropped, it is the form that was added before. */
    bool is_new = !as_source || strlen(form) < length;
    if (is_new)
        name_normalize(form);
    for (size_t i = 0; is_new && i < names->form_count; i++)
        is_new = strcmp(names->forms[i], form) != 0;
    if (is_new)
        names->forms[names->form_count++] = form;
    else
        free(form);
    return true;
}

static bool add_forms(struct kernel_names *names, const char *name, struct name_parts parts)
{
    size_t end = strlen(name);
    const size_t cuts[CUTS][2] = {
        {parts.plain, parts.plain_end},
        {parts.plain, parts.parameters},
        {parts.plain, end},
        {parts.qualified, parts.plain_end},
        {parts.qualified, parts.parameters},
        {parts.qualified, end},
        {0, end},
    };
    for (size_t i = 0; i < CUTS; i++) {
        const char *start = name + cuts[i][0];
        size_t length = cuts[i][1] - cuts[i][0];
        if (!add_form(names, start, length, false) || !add_form(names, start, length, true))
            return false;
    }
    return true;
}

struct kernel_names *kernel_names_new(const char *symbol, const char *demangled)
{
    struct kernel_names *names = calloc(1, sizeof(*names));
    if (!names)
        return NULL;
    struct name_parts parts = name_split(demangled);
    names->plain = strndup(demangled + parts.plain, parts.plain_end - parts.plain);
    names->instance = strndup(demangled + parts.plain, parts.parameters - parts.plain);
    if (!names->plain || !names->instance || !add_forms(names, demangled, parts) ||
        !add_form(names, symbol, strlen(symbol), false)) {
        kernel_names_free(names);
        return NULL;
    }
    name_drop_unspelt(names->instance);
    return names;
}

void kernel_names_free(struct kernel_names *names)
{
    if (!names)
        return;
    for (size_t i = 0; i < names->form_count; i++)
        free(names->forms[i]);
    free(names->plain);
    free(names->instance);
    free(names);
}

const char *kernel_names_plain(const struct kernel_names *names)
{
    return names->plain;
}

const char *kernel_names_instance(const struct kernel_names *names)
{
    return names->instance;
}

/* Only the latest star is ever tried again, which bounds the work by the two lengths' product. */
bool match_wildcards(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *retry = text;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

bool match_pattern(const char *pattern, const struct kernel_names *names)
{
    char buffer[SHORT_PATTERN];
    size_t size = strlen(pattern) + 1;
    char *normal = size <= sizeof(buffer) ? buffer : malloc(size);
    if (!normal)
        return false;
    name_normalize(memcpy(normal, pattern, size));
    bool matches = false;
    for (size_t i = 0; !matches && i < names->form_count; i++)
        matches = match_wildcards(normal, names->forms[i]);
    if (normal != buffer)
        free(normal);
    return matches;
}

static bool match_any(const char *const *patterns, size_t count, const struct kernel_names *names)
{
    for (size_t i = 0; i < count; i++)
        if (match_pattern(patterns[i], names))
            return true;
    return false;
}

bool match_rule(const struct rule *rule, const struct kernel_names *names)
{
    return match_any(rule->patterns, rule->pattern_count, names);
}

bool match_lookalike(const struct rule *rule, const struct kernel_names *names)
{
    return match_any(rule->lookalikes, rule->lookalike_count, names);
}

/* A pattern is filed under its start, which is what comes before its first wildcard, up to this
 * many bytes. */
#define LONGEST_START 255

struct indexed_pattern {
    const char *rest; /* Normalized, as is the start. */
    const struct rule *rule;
    const struct indexed_pattern *next; /* With the same start. */
};

struct pattern_index {
    struct name_table *starts;
    bool has_length[LONGEST_START + 1]; /* Whether any start is that long. */
};

static int index_pattern(struct pattern_index *index, struct arena *arena, const struct rule *rule,
                         const char *pattern)
{
    char *normal = arena_string(arena, pattern);
    struct indexed_pattern *added = arena_array(arena, 1, sizeof(*added));
    if (!normal || !added)
        return -1;
    name_normalize(normal);
    size_t length = strcspn(normal, "*?");
    length = length < LONGEST_START ? length : LONGEST_START;
    *added = (struct indexed_pattern){normal + length, rule,
                                      name_table_find(index->starts, normal, length)};
    index->has_length[length] = true;
    const char *start = normal[length] ? arena_copy(arena, normal, length) : normal;
    return start ? name_table_set(&index->starts, arena, start, added) : -1;
}

int match_index_policy(struct policy *policy, struct arena *arena)
{
    struct pattern_index *patterns = arena_array(arena, 1, sizeof(*patterns));
    struct pattern_index *lookalikes = arena_array(arena, 1, sizeof(*lookalikes));
    if (!patterns || !lookalikes)
        return -1;
    policy->patterns = patterns;
    policy->lookalikes = lookalikes;
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct rule *rule = &policy->rules[i];
        for (size_t j = 0; j < rule->pattern_count; j++)
            if (index_pattern(patterns, arena, rule, rule->patterns[j]) < 0)
                return -1;
        for (size_t j = 0; j < rule->lookalike_count; j++)
            if (index_pattern(lookalikes, arena, rule, rule->lookalikes[j]) < 0)
                return -1;
    }
    return 0;
}

int rule_list_add(struct rule_list *list, const struct rule *rule)
{
    const struct rule **items = reallocarray(list->items, list->count + 1, sizeof(*items));
    if (!items)
        return -1;
    list->items = items;
    items[list->count++] = rule;
    return 0;
}

static int find_by_form(const struct pattern_index *index, const char *form,
                        struct rule_list *found)
{
    size_t longest = strnlen(form, LONGEST_START);
    for (size_t length = 0; length <= longest; length++) {
        const struct indexed_pattern *pattern =
            index->has_length[length] ? name_table_find(index->starts, form, length) : NULL;
        for (; pattern; pattern = pattern->next)
            if (match_wildcards(pattern->rest, form + length) &&
                rule_list_add(found, pattern->rule) < 0)
                return -1;
    }
    return 0;
}

static int compare_rules(const void *one, const void *other)
{
    const struct rule *left = *(const struct rule *const *)one;
    const struct rule *right = *(const struct rule *const *)other;
    return (left > right) - (left < right);
}

int match_find_rules(const struct pattern_index *index, const struct kernel_names *names,
                     struct rule_list *found)
{
    for (size_t i = 0; i < names->form_count; i++)
        if (find_by_form(index, names->forms[i], found) < 0)
            return -1;
    if (!found->count)
        return 0;
    qsort(found->items, found->count, sizeof(*found->items), compare_rules);
    size_t kept = 1;
    for (size_t i = 1; i < found->count; i++)
        if (found->items[i] != found->items[kept - 1])
            found->items[kept++] = found->items[i];
    found->count = kept;
    return 0;
}
