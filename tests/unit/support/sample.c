#include "tests/unit/support/sample.h"

#include <stdlib.h>

struct sample *sample_new(void)
{
    static const struct device_limits device = {.sms = 132, .cc = 90, .max_shared = 232448};
    struct sample *sample = unit_defer(free, malloc(sizeof *sample));
    *sample = (struct sample){
        .out = 0x7f0000000100,
        .in = 0x7f0000010100,
        .n = 1000,
        .m = -7,
        .raw = 0x7f0000020100,
        .shape = {.grid = {4, 3, 2}, .block = {256, 2, 1}, .shared = 512},
        .arguments = {&sample->out, &sample->in, &sample->n, &sample->m, &sample->raw,
                      &sample->alpha},
        .scope = {.arguments = sample->arguments, .shape = &sample->shape, .device = &device},
    };
    return sample;
}

struct scope sample_scope_with(void *const *arguments)
{
    struct scope scope = sample_new()->scope;
    scope.arguments = arguments;
    return scope;
}

int64_t sample_evaluate(const struct expression *expression, const struct scope *scope)
{
    int64_t value;
    if (!expression_evaluate(expression, scope, &value))
        unit_fail("%s has no value", expression_text(expression));
    return value;
}
