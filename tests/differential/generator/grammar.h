/* The rules from which a generated kernel's statements and expressions come. */
#ifndef KTUNE_DIFFERENTIAL_GRAMMAR_H
#define KTUNE_DIFFERENTIAL_GRAMMAR_H

struct rule {
    const char *symbol;
    unsigned weight;
    unsigned needs; /* Features. */
    const char *text;
};

/* A symbol that stands for any of some words. */
struct word_list {
    const char *symbol;
    const char *words[16]; /* Ends with null. */
};

/* Each of these ends with an item that has no symbol. */
extern const struct rule expression_rules[];
extern const struct rule statement_rules[];
extern const struct word_list word_lists[];

#endif
