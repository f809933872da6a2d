#include "tests/sim/conformance/check.h"

#include "tests/sim/conformance/gpu.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static const char *current_case;
static atomic_bool failed;

void check_case(const char *name)
{
    current_case = name;
}

void check_finish(void)
{
    exit(failed ? EXIT_FAILURE : EXIT_SUCCESS);
}

bool check_that(struct place place, bool holds, const char *format, ...)
{
    if (holds)
        return true;
    failed = true;
    fprintf(stderr, "%s:%d: ", place.file, place.line);
    if (current_case)
        fprintf(stderr, "%s: ", current_case);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return false;
}

bool check_equal(struct place place, const char *text, long long seen, long long expected)
{
    return check_that(place, seen == expected, "%s is %lld (%#llx), not %lld (%#llx)", text, seen,
                      seen, expected, expected);
}

static const char *name_of(CUresult result)
{
    const char *name = NULL;
    CU(cuGetErrorName)(result, &name);
    return name ? name : "unnamed";
}

bool check_result(struct place place, const char *text, CUresult seen, CUresult expected)
{
    return seen == expected || check_that(place, false, "%s gave %d (%s), not %d (%s)", text, seen,
                                          name_of(seen), expected, name_of(expected));
}
