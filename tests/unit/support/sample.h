/* A launch of a kernel whose parameters are LOAD_ARGS. */
#ifndef KTUNE_TESTS_SAMPLE_H
#define KTUNE_TESTS_SAMPLE_H

#include "tests/unit/support/load.h"

struct sample {
    uint64_t out;
    uint64_t in;
    int32_t n;
    int32_t m;
    uint64_t raw;
    float alpha;
    struct shape shape;
    void *arguments[6];
    struct scope scope; /* Points to the members above, which a test may change. */
};

/* n is 1000 and m is -7, in 4 x 3 x 2 blocks of 256 x 2 x 1 threads with 512 shared bytes. The
 * pointers differ and are aligned to 256 bytes. It lasts until the test ends. */
struct sample *sample_new(void);

/* The same launch with other parameters. */
struct scope sample_scope_with(void *const *arguments);

/* The expression must have a value. */
int64_t sample_evaluate(const struct expression *expression, const struct scope *scope);

#endif
