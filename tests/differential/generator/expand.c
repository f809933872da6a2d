/* Replaces the grammar's symbols by seeded picks among their rules. */
#include "tests/differential/generator/draft.h"
#include "tests/differential/generator/grammar.h"

#include <assert.h>
#include <string.h>

enum {
    MOST_DEPTH = 3,
};

static const char *const use_symbols[USE_COUNT] = {
    [USE_OWNED] = "owned",       [USE_WRITTEN] = "written", [USE_MAIN] = "main",
    [USE_OPTIONAL] = "optional", [USE_INPUT] = "input",     [USE_TABLE] = "table",
    [USE_COUNTERS] = "counters",
};

static void write_buffer(struct draft *draft, enum use use)
{
    unsigned chosen = 0, seen = 0;
    for (unsigned i = 0; i < draft->kernel->buffer_count; i++)
        if (draft->uses[i] >> use & 1 && random_below(&draft->random, ++seen) == 0)
            chosen = i;
    assert(seen > 0);
    text_append_format(&draft->body, "p%u", chosen);
}

static void write_word(struct draft *draft, const struct word_list *list)
{
    size_t count = 0;
    while (list->words[count])
        count++;
    text_append_format(&draft->body, "%s", list->words[random_below(&draft->random, count)]);
}

static const struct rule *choose_rule(struct draft *draft, const char *symbol)
{
    const struct rule *const lists[] = {expression_rules, statement_rules}, *chosen = NULL;
    unsigned features = draft->features | (draft->depth < MOST_DEPTH ? NESTS : 0), total = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct rule *rule = lists[i]; rule->symbol; rule++) {
            if (rule->needs & ~features || strcmp(rule->symbol, symbol) != 0)
                continue;
            total += rule->weight;
            if (random_below(&draft->random, total) < rule->weight)
                chosen = rule;
        }
    }
    assert(chosen);
    return chosen;
}

static void expand_symbol(struct draft *draft, const char *symbol)
{
    for (enum use use = 0; use < USE_COUNT; use++) {
        if (strcmp(symbol, use_symbols[use]) == 0) {
            write_buffer(draft, use);
            return;
        }
    }
    for (const struct word_list *list = word_lists; list->symbol; list++) {
        if (strcmp(symbol, list->symbol) == 0) {
            write_word(draft, list);
            return;
        }
    }
    const struct rule *rule = choose_rule(draft, symbol);
    unsigned levels = (rule->needs & NESTS) != 0;
    draft->depth += levels;
    draft_expand(draft, rule->text);
    draft->depth -= levels;
}

void draft_expand(struct draft *draft, const char *text)
{
    for (const char *mark; (mark = strchr(text, '$'));) {
        char symbol[NAME_SIZE];
        int length = (int)strspn(mark + 1, "abcdefghijklmnopqrstuvwxyz_");
        snprintf(symbol, sizeof symbol, "%.*s", length, mark + 1);
        text_append(&draft->body, text, (size_t)(mark - text));
        expand_symbol(draft, symbol);
        text = mark + 1 + length;
    }
    text_append(&draft->body, text, strlen(text));
}
