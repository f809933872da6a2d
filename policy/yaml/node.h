/* The values of a YAML file with their positions, and errors that point at them. */
#ifndef KTUNE_POLICY_YAML_NODE_H
#define KTUNE_POLICY_YAML_NODE_H

#include "policy/base/arena.h"
#include "policy/base/error.h"
#include "policy/base/suggest.h"

#define NODE_MAX_DEPTH 32
#define NODE_MAX_KEYS 512
#define NODE_MAX_TEXT 65536
#define NODE_WEIGHT 32 /* Of a node without its text and items. */
#define READER_MAX_EXPANDED_MIB 32

enum node_kind {
    NODE_EMPTY,
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
};

enum node_style {
    STYLE_OTHER,
    STYLE_PLAIN,   /* Text without quotes. */
    STYLE_LITERAL, /* Text under `|`, which keeps its line breaks. */
    STYLE_FLOW,    /* In [] or {}. */
};

struct node {
    enum node_kind kind;
    enum node_style style;
    const char *file;
    unsigned line;
    unsigned column;
    bool is_verbatim; /* The text stands in the file as it is, from this column on. */
    unsigned depth;
    size_t weight;             /* Roughly its bytes, with every alias written out. */
    const char *text;          /* Without spaces at its ends. Empty for a list or a map. */
    const struct node **items; /* In a map, keys and values alternate. */
    size_t count;
};

struct document {
    const char *file;
    const char *bytes; /* A NUL follows them. */
    size_t size;
};

/* What every step of loading needs. A step that fails without a message is out of memory. */
struct reader {
    struct arena *kept;    /* Lives as long as the policy. */
    struct arena *scratch; /* Lives as long as the step: a file, or a rule. */
    struct error *error;
    size_t *expanded; /* The weight of all that has been read. */
};

/* Sets "file:line:column: cause". `at` points into the node's text, or is null for its start. */
void node_report(const struct reader *reader, const struct node *node, const char *at,
                 const char *format, ...) PRINTF_LIKE(4);
#define node_error_at(...) (node_report(__VA_ARGS__), -1)
#define node_error(reader, node, ...) node_error_at(reader, node, NULL, __VA_ARGS__)

/* "'WORD' is not WHAT; did you mean 'BEST'?", for a word within the node's text. */
void node_report_unknown(const struct reader *reader, const struct node *node,
                         const struct suggestion *nearest, const char *what);
#define node_error_unknown(...) (node_report_unknown(__VA_ARGS__), -1)

/* Counts weight towards the limit on what aliases and `for` may expand to. */
int node_charge(const struct reader *reader, const struct node *node, size_t weight);

int node_check_depth(const struct reader *reader, const struct node *node, unsigned depth);

/* These give a new text node in scratch memory, or null. */
struct node *node_slice(const struct reader *reader, const struct node *node, const char *start,
                        const char *end);
struct node *node_with_text(const struct reader *reader, const struct node *node, const char *text);

/* Null where the map lacks the key. */
const struct node *node_find(const struct node *map, const char *key);

/* Every key of a map is text, and stands once. */
int node_check_unique(const struct reader *reader, const struct node *map);

#endif
