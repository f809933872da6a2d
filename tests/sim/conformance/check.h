/* A check runs in a process of its own, which reports what it saw and fails by its exit status. */
#ifndef KTUNE_CONFORMANCE_CHECK_H
#define KTUNE_CONFORMANCE_CHECK_H

#include <cuda.h>
#include <stdbool.h>

enum {
    CHECK_SKIPPED = 77,
};

struct check {
    const char *name;
    void (*run)(void);
};

#define CHECK(function)                                                                            \
    {                                                                                              \
#function, function                                                                        \
    }
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Each list ends with an entry that has no name. */
extern const struct check resolver_checks[], code_checks[], launch_checks[], memory_checks[],
    sandbox_checks[], capture_checks[], graph_checks[], waiting_checks[], nvrtc_checks[];
/* What the second process of a check does. */
extern const struct check sandbox_roles[];

/* Names the case that later failures belong to. */
void check_case(const char *name);
/* Ends the process, with failure if any expectation was not met. */
_Noreturn void check_finish(void);

struct place {
    const char *file;
    int line;
};

#define HERE ((struct place){__FILE__, __LINE__})

/* These let the check go on, so that one run on a GPU shows every difference. */
__attribute__((format(printf, 3, 4))) bool check_that(struct place place, bool holds,
                                                      const char *format, ...);
bool check_equal(struct place place, const char *text, long long seen, long long expected);
bool check_result(struct place place, const char *text, CUresult seen, CUresult expected);
#define EXPECT(holds, ...) check_that(HERE, holds, __VA_ARGS__)
#define EXPECT_EQUAL(seen, expected)                                                               \
    check_equal(HERE, #seen, (long long)(seen), (long long)(expected))
#define EXPECT_RESULT(seen, expected) check_result(HERE, #seen, seen, expected)

/* For what the rest of the check cannot do without. */
static inline void check_require(bool holds)
{
    if (!holds)
        check_finish();
}

#define REQUIRE(result) check_require(check_result(HERE, #result, result, CUDA_SUCCESS))

#endif
