#include "policy/base/file.h"
#include "tests/unit/support/child.h"

#include <errno.h>
#include <glob.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static mode_t permissions(const char *name)
{
    struct stat status;
    assert_int_equal(stat(unit_path(name), &status), 0);
    return status.st_mode & ALLPERMS;
}

static void a_published_file_replaces_the_old_one(void **state)
{
    (void)state;
    const char *path = unit_write("file", "something longer than the new text");
    assert_int_equal(file_publish(path, 0660, "head", "a\0b", 3), 0);
    struct blob contents;
    assert_int_equal(file_read(path, &contents), 0);
    assert_int_equal(contents.size, 7);
    assert_memory_equal(contents.data, "heada\0b", 8);
    assert_int_equal(permissions("file"), 0660);
    blob_clear(&contents);
}

static int publish_over_the_limit(const void *path)
{
    const size_t size = 4096;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, size}), 0);
    return file_publish(path, 0600, "head", unit_repeat("x", size), size) < 0 ? errno : 0;
}

static void a_failed_publication_leaves_only_the_old_file(void **state)
{
    (void)state;
    const char *path = unit_write("file", "old");
    assert_int_equal(child_run("", publish_over_the_limit, path).status, EFBIG);
    assert_string_equal(unit_read(path), "old");
    glob_t drafts;
    assert_int_equal(glob(unit_path("file?*"), 0, NULL, &drafts), GLOB_NOMATCH);
}

static void only_regular_files_are_read(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        int cause;
    } rows[] = {{"missing", ENOENT}, {".", EISDIR}, {"pipe", EINVAL}};
    assert_int_equal(mkfifo(unit_path("pipe"), S_IRWXU), 0);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct blob contents;
        assert_int_equal(file_read(unit_path(rows[i].name), &contents), -1);
        assert_int_equal(errno, rows[i].cause);
        assert_null(contents.data);
    }
}

static int write_to_nobody(const void *unused)
{
    (void)unused;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    return file_write(ends[1], "x", 1) < 0 ? errno : 0;
}

static void a_closed_pipe_raises_no_signal(void **state)
{
    (void)state;
    assert_int_equal(child_run("", write_to_nobody, NULL).status, EPIPE);
}

static void only_new_directories_get_the_mode(void **state)
{
    (void)state;
    assert_int_equal(file_make_directories(unit_path("a"), 0700), 0);
    assert_int_equal(file_make_directories(unit_path("a/b//c/"), 0775), 0);
    assert_int_equal(permissions("a"), 0700);
    assert_int_equal(permissions("a/b"), 0775);
    assert_int_equal(permissions("a/b/c"), 0775);
    unit_write("file", "");
    assert_int_equal(file_make_directories(unit_path("file/d"), 0700), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_published_file_replaces_the_old_one),
        UNIT_TEST(a_failed_publication_leaves_only_the_old_file),
        UNIT_TEST(only_regular_files_are_read),
        UNIT_TEST(a_closed_pipe_raises_no_signal),
        UNIT_TEST(only_new_directories_get_the_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
