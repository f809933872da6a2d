/* The input is a policy, then a shipped one that it can include, then a source and its header. */
#include "tests/fuzz/support/rules.h"

void fuzz_one(struct blob input)
{
    static const char *const files[] = {RULES_FILE, "shipped/more/ktune.yaml", "k.cu", "inc/k.h"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        fuzz_write(files[i], fuzz_split(&input));
    rules_try();
}
