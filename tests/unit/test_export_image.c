/* How the profiling library hands a module's code to `ktune init`. */
#include "preload/common/journal_format.h"
#include "preload/common/options.h"
#include "preload/library/profile/export_image.h"
#include "tests/unit/support/child.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define LARGE_BYTES (2 << 20)

static const char in_program[LARGE_BYTES] = "the start of an image";

static json_object *export_bytes(const char *bytes, size_t size, enum image_home home)
{
    struct module module = {.image = {{(char *)bytes, size}, home}};
    json_object *group = json_object_new_object();
    export_image(group, &module);
    return group;
}

/* Prints whether the record names a copy, and whether its file has the bytes where it says. */
static int describe(json_object *group, const char *bytes, size_t size)
{
    struct blob file = {0};
    const char *path = record_text_or(group, JOURNAL_IMAGE_FILE, "");
    size_t offset = (size_t)record_integer(group, JOURNAL_IMAGE_OFFSET);
    bool is_there = file_read(path, &file) == 0 && offset + size <= file.size &&
                    memcmp(file.data + offset, bytes, size) == 0;
    printf("%s %s size=%d errno=%d", text_ends_with(path, JOURNAL_IMAGE) ? "copy" : "no copy",
           is_there ? "found" : "missing", (int)record_integer(group, JOURNAL_IMAGE_SIZE),
           (int)record_integer(group, JOURNAL_IMAGE_ERRNO));
    blob_clear(&file);
    json_object_put(group);
    return 0;
}

static int export_from_program(const void *size)
{
    size_t bytes = *(const size_t *)size;
    return describe(export_bytes(in_program, bytes, IMAGE_IN_OBJECT), in_program, bytes);
}

static int export_from_heap(const void *file_limit)
{
    char *bytes = calloc(1, LARGE_BYTES);
    if (!bytes || (file_limit && setrlimit(RLIMIT_FSIZE, file_limit) < 0))
        abort();
    describe(export_bytes(bytes, LARGE_BYTES, IMAGE_COPIED), bytes, LARGE_BYTES);
    free(bytes);
    return 0;
}

static ino_t export_small(void)
{
    struct stat status;
    json_object *group = export_bytes(in_program, 100, IMAGE_IN_OBJECT);
    bool exists = stat(record_text_or(group, JOURNAL_IMAGE_FILE, ""), &status) == 0;
    json_object_put(group);
    return exists ? status.st_ino : 0;
}

static int export_twice(const void *unused)
{
    (void)unused;
    ino_t first = export_small();
    printf("%s", first && export_small() == first ? "one file" : "written again");
    return 0;
}

static const char *output_of(int (*function)(const void *), const void *argument)
{
    return child_run(unit_format(OPTIONS_JOURNAL "=%s", unit_folder()), function, argument).output;
}

static void a_large_image_is_copied_only_if_no_file_holds_it(void **state)
{
    (void)state;
    assert_string_equal(output_of(export_from_program, &(size_t){LARGE_BYTES}),
                        unit_format("no copy found size=%d errno=0", LARGE_BYTES));
    assert_string_equal(output_of(export_from_heap, NULL), "copy found size=0 errno=0");
}

static void a_small_image_is_copied_once(void **state)
{
    (void)state;
    assert_string_equal(output_of(export_from_program, &(size_t){200}),
                        "copy found size=0 errno=0");
    assert_string_equal(output_of(export_twice, NULL), "one file");
}

static void a_copy_that_does_not_fit_leaves_its_cause(void **state)
{
    (void)state;
    assert_string_equal(output_of(export_from_heap, &(struct rlimit){1 << 20, 1 << 20}),
                        unit_format("no copy missing size=0 errno=%d", EFBIG));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_large_image_is_copied_only_if_no_file_holds_it),
        UNIT_TEST(a_small_image_is_copied_once),
        UNIT_TEST(a_copy_that_does_not_fit_leaves_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
