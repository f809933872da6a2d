/* The input is an expression. It stands in each kind of place in turn, since each has its own names
 * and one refusal would hide the others. */
#include "policy/base/text.h"
#include "tests/fuzz/support/rules.h"

#include <stdlib.h>

#define RULE                                                                                       \
    "kernels:\n"                                                                                   \
    "- match: k\n"                                                                                 \
    "  args: float *x, int n, long m, uchar2 v, float f, "                                         \
    "struct { int *a[2]; short b[3]; struct { char d; } c[2][2]; } p\n"                            \
    "  globals: g\n"

static const char *const places[] = {
    "  variants: {}\n  key:",
    "  variants:\n    kernel: other\n    params: {B: 64, T: half}\n    pass:",
    "  variants:\n    params: {B: 64}\n    block:",
};

void fuzz_one(struct blob input)
{
    char *expression = rules_quote(input.data);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *text = text_format(RULE "%s %s\n", places[i], expression);
        fuzz_assert(text);
        fuzz_write_text(RULES_FILE, text);
        rules_try();
        free(text);
    }
    free(expression);
}
