/* PTX's tokens: words, strings and single marks. */
#ifndef KTUNE_PTX_PARSE_SCANNER_H
#define KTUNE_PTX_PARSE_SCANNER_H

#include "policy/base/error.h"
#include "policy/base/file.h"

#include <stdbool.h>

/* A place in a text, with the token there. A copy can go on by itself. */
struct ptx_scanner {
    const struct blob *text;
    const char *token;
    size_t length; /* 0 at the end. */
};

struct ptx_scanner ptx_scanner_start(const struct blob *text);
void ptx_scanner_next(struct ptx_scanner *scanner);
void ptx_scanner_skip_line(struct ptx_scanner *scanner);

/* From an opening mark to the token after the one that closes it. False if none does. */
bool ptx_scanner_skip_group(struct ptx_scanner *scanner, char opening, char closing);

bool ptx_scanner_is(const struct ptx_scanner *scanner, const char *token);
bool ptx_scanner_is_name(const struct ptx_scanner *scanner);
bool ptx_scanner_accept(struct ptx_scanner *scanner, const char *token);
int ptx_scanner_expect(struct ptx_scanner *scanner, const char *token, struct error *error);

/* An integer with any signs before it, in any of C's bases. */
int ptx_scanner_integer(struct ptx_scanner *scanner, uint64_t *value, struct error *error);

/* Takes a float in hexadecimal or decimal and gives its count of bits, or gives 0. */
unsigned ptx_scanner_float(struct ptx_scanner *scanner, uint64_t *bits);

/* Describes a problem with the current token, and gives its line. */
void ptx_scanner_complain(const struct ptx_scanner *scanner, const char *problem,
                          struct error *error);
#define ptx_scanner_fail(...) (ptx_scanner_complain(__VA_ARGS__), -1)

#endif
