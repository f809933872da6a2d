/* What every unit test has: cmocka, a scratch folder, and strings that last until the test ends. */
#ifndef KTUNE_TESTS_UNIT_H
#define KTUNE_TESTS_UNIT_H

#include "policy/base/chars.h"
#include "policy/base/error.h"
#include "policy/base/file.h"
#include "policy/base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define UNIT_TEST(function) cmocka_unit_test_setup_teardown(function, unit_set_up, unit_tear_down)

int unit_set_up(void **state);
int unit_tear_down(void **state);

/* Calls `release` on the object when the test ends, and gives the object. */
void *unit_defer(void (*release)(void *), void *object);

_Noreturn void unit_fail(const char *format, ...) PRINTF_LIKE(1);
void unit_assert_contains(const char *text, const char *part);

/* Takes over a string from the heap, which must not be null. */
const char *unit_keep(char *text);
const char *unit_format(const char *format, ...) PRINTF_LIKE(1);
const char *unit_replace(const char *text, const char *old, const char *new);

/* All the items in one text, each between `before` and `after`. */
const char *unit_join(const struct text_list *list, const char *before, const char *after);

/* The piece `count` times, with each # in it replaced by the number of the repetition, from 1. */
const char *unit_repeat(const char *piece, size_t count);

/* The scratch folder, and a name inside it. Both are absolute and free of links. */
const char *unit_folder(void);
const char *unit_path(const char *name);

/* These write to the scratch folder, make the folders in the name, and give the path. */
const char *unit_write(const char *name, const char *text);
const char *unit_write_bytes(const char *name, const void *bytes, size_t size);

const char *unit_read(const char *path);

/* One of the images that tests/fatbin/fatbin.mk has nvcc make. */
struct blob unit_image(const char *name);

#endif
