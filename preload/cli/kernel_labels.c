#include "preload/cli/kernel_labels.h"

#include "policy/base/chars.h"
#include "policy/name_parts.h"
#include "preload/cli/format.h"

#include <stdlib.h>

struct spellings {
    const char *whole;
    char *brief; /* "ns::each<main::{lambda#1}>" */
    char *bare;  /* "each" */
    size_t namespace_length;
};

/* A parenthesis after a name opens parameters. Any other opens a cast or a type, which stays. */
static void drop_parameter_lists(char *name)
{
    char *end = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (*at == '(' && (depth || (end > name && (chars_is_word(end[-1]) || end[-1] == '>'))))
            depth++;
        else if (*at == ')' && depth)
            depth--;
        else if (!depth)
            *end++ = *at;
    }
    *end = '\0';
}

static bool spell(struct spellings *spellings, const char *name)
{
    struct name_parts parts = name_split(name);
    spellings->whole = name;
    spellings->bare = strndup(name + parts.plain, parts.plain_end - parts.plain);
    spellings->brief = strndup(name + parts.qualified, parts.parameters - parts.qualified);
    if (!spellings->bare || !spellings->brief)
        return false;
    name_drop_unspelt(spellings->brief);
    drop_parameter_lists(spellings->brief);
    spellings->namespace_length = name_split(spellings->brief).plain;
    return true;
}

static bool is_in_word(char c)
{
    return chars_is_word(c) || c == '#';
}

/* The word in which `own` first differs from `other`, or the one before that place. */
static char *first_difference(const char *own, const char *other)
{
    size_t start = 0;
    while (own[start] && own[start] == other[start])
        start++;
    while (start && !is_in_word(own[start]))
        start--;
    while (start && is_in_word(own[start - 1]))
        start--;
    size_t length = 0;
    while (is_in_word(own[start + length]))
        length++;
    return strndup(own + start, length);
}

static void add_difference(struct text_list *words, const struct spellings *own,
                           const struct spellings *other)
{
    if (strcmp(own->bare, other->bare) != 0 || strcmp(own->whole, other->whole) == 0)
        return;
    char *word = strcmp(own->brief, other->brief) != 0 ? first_difference(own->brief, other->brief)
                                                       : first_difference(own->whole, other->whole);
    if (word && (!*word || text_list_has(words, word)))
        free(word);
    else
        text_list_add(words, word);
}

static char *label_by_differences(const struct spellings *own, const struct spellings *all,
                                  size_t count)
{
    struct text_list words = {0};
    for (size_t i = 0; i < count; i++)
        add_difference(&words, own, &all[i]);
    struct text_builder label = {.failed = words.failed};
    text_append_format(&label, "%s", words.count ? own->bare : own->brief + own->namespace_length);
    for (size_t i = 0; i < words.count; i++)
        text_append_format(&label, "%c%s%s", i ? ',' : '[', words.items[i],
                           i + 1 == words.count ? "]" : "");
    text_list_clear(&words);
    return text_finish(&label);
}

static bool brief_suffices(const struct spellings *own, const struct spellings *all, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(all[i].brief, own->brief) == 0 && strcmp(all[i].whole, own->whole) != 0)
            return false;
    return strlen(own->brief) <= KERNEL_LABEL_WIDTH;
}

/* Takes the text over. */
static void add_unique(struct text_list *labels, char *text)
{
    struct phrase stem = format_short(text_or_empty(text), KERNEL_LABEL_WIDTH);
    char *label = text ? strdup(stem.text) : NULL;
    for (size_t number = 2; label && text_list_has(labels, label); number++) {
        free(label);
        label = text_format("%s-%zu", stem.text, number);
    }
    text_list_add(labels, label);
    free(text);
}

void kernel_labels_add(struct text_list *labels, const struct text_list *names)
{
    size_t count = names->count;
    struct spellings *all = calloc(count + 1, sizeof *all);
    bool whole = all && !names->failed;
    for (size_t i = 0; whole && i < count; i++)
        whole = spell(&all[i], names->items[i]);
    for (size_t i = 0; whole && i < count; i++)
        add_unique(labels, brief_suffices(&all[i], all, count)
                               ? strdup(all[i].brief)
                               : label_by_differences(&all[i], all, count));
    labels->failed |= !whole;
    for (size_t i = 0; all && i < count; i++) {
        free(all[i].brief);
        free(all[i].bare);
    }
    free(all);
}
