/* What the stress tests share: a directory with a policy for `advance`, and runs in it. It is that
 * of the preload tests, and also has stress/ and code/, links to the programs and the images. */
#ifndef KTUNE_TESTS_SCENE_H
#define KTUNE_TESTS_SCENE_H

#include "policy/base/text.h"
#include "tests/preload/harness/child.h"
#include "tests/preload/harness/world.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define SCENE_APP "LD_PRELOAD=\"$STRESS_PRELOAD\" stress/stress-app"
#define SCENE_KILLED 137

/* As cmocka's set-up and teardown. */
int scene_enter(void **state);
int scene_leave(void **state);

/* Empties the cache, the trace and the probe's file. */
void scene_reset(void);

/* The rule for `advance` comes after so many that match nothing. */
void scene_write_policy(long other_rules, long max_keys);

/* From now on, the kernels are brisk and the rule tunes in the background. */
void scene_use_background(bool is_automatic);

/* Takes NAME=VALUE words and a command. It fails the test if that hangs, leaves a process behind, a
 * sanitizer reports something or a tuner crashes. The result lasts until the next run. */
const struct child *scene_run(const char *format, ...) PRINTF_LIKE(1);

/* Fails the test unless that holds, and then shows the last run. */
#define SCENE_EXPECT(condition) scene_expect(condition, #condition)
void scene_expect(bool holds, const char *condition);

/* The call at which the probe has struck, or "". It lasts until the next run. */
const char *scene_struck(void);

/* The trace's events that fit a pattern of example.h. All its lines must be whole. */
size_t scene_count(const char *pattern);

/* Fails the test if an accident has become a decision, which would outlast it. */
void scene_expect_no_other_decision(void);

/* Fails the test unless a run that nothing disturbs now ends with the winner, and says nothing. */
void scene_expect_recovery(void);

/* Each ends with a test that has no name. */
extern const struct CMUnitTest failure_tests[], rank_tests[], soak_tests[], thread_tests[],
    trace_tests[], background_tests[];

#define SCENE_TEST(function) cmocka_unit_test_setup_teardown(function, scene_enter, scene_leave)

#endif
