#include "policy/match.h"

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
    name_normalize(form);
    for (size_t i = 0; i < names->form_count; i++) {
        if (strcmp(names->forms[i], form) == 0) {
            free(form);
            return true;
        }
    }
    names->forms[names->form_count++] = form;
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
static bool glob(const char *pattern, const char *text)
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
        matches = glob(normal, names->forms[i]);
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
