/* The input is a rule's `args`, then a `pass` that can name what they declare. */
#include "policy/base/text.h"
#include "tests/fuzz/support/rules.h"

#include <stdlib.h>

void fuzz_one(struct blob input)
{
    char *args = rules_quote(fuzz_split(&input).data);
    char *pass = rules_quote(input.size ? input.data : "1");
    char *text = text_format(
        "kernels:\n- match: k\n  args: %s\n  variants: {kernel: other, pass: %s}\n", args, pass);
    fuzz_assert(text);
    fuzz_write_text(RULES_FILE, text);
    rules_try();
    free(text);
    free(pass);
    free(args);
}
