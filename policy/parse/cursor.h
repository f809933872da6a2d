/* A place in the text of a node, for the parsers of declarations and expressions. */
#ifndef KTUNE_POLICY_PARSE_CURSOR_H
#define KTUNE_POLICY_PARSE_CURSOR_H

#include "policy/yaml/node.h"

/* `at` is never on a space. */
struct cursor {
    const struct reader *reader;
    const struct node *node;
    const char *at;
};

void cursor_skip(struct cursor *cursor, size_t length);

/* Skips the token if it comes next. A word must be whole. */
bool cursor_take(struct cursor *cursor, const char *token);
int cursor_expect(struct cursor *cursor, const char *token);

/* "expected WHAT, not 'the next token'" */
void cursor_report_expected(const struct cursor *cursor, const char *what);
#define cursor_expected(...) (cursor_report_expected(__VA_ARGS__), -1)
#define cursor_error(cursor, ...)                                                                  \
    node_error_at((cursor)->reader, (cursor)->node, (cursor)->at, __VA_ARGS__)

#endif
