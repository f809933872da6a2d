#include "preload/common/spool.h"
#include "tests/unit/support/load.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int new_file(size_t size)
{
    int file = memfd_create("test", MFD_CLOEXEC);
    assert_int_equal(ftruncate(file, (off_t)size), 0);
    return file;
}

static struct spool *new_spool(void)
{
    int memory = new_file(SPOOL_FILE_BYTES);
    struct spool *spool = spool_map(memory);
    assert_non_null(spool);
    close(memory);
    return spool;
}

static bool put(struct spool *spool, const char *line)
{
    return spool_put(spool, &(struct iovec){(char *)line, strlen(line)}, 1, strlen(line));
}

/* Closes the file. */
static void expect_contents(int file, const char *expected)
{
    char text[64] = "";
    assert_true(pread(file, text, sizeof text - 1, 0) >= 0);
    assert_string_equal(text, expected);
    close(file);
}

static void a_line_crosses_the_end_of_the_ring(void **state)
{
    (void)state;
    struct spool *spool = new_spool();
    int file = new_file(0);
    spool->put = spool->claimed = spool->written = SPOOL_BYTES - 3;
    assert_true(put(spool, "first\n") && put(spool, "second\n"));
    assert_true(spool_drain(spool, file, false));
    assert_false(spool_drain(spool, file, false));
    expect_contents(file, "first\nsecond\n");
}

static void room_comes_back_only_after_the_write(void **state)
{
    (void)state;
    struct spool *spool = new_spool();
    spool->put = spool->claimed = SPOOL_BYTES - 4;
    assert_false(put(spool, "four\n"));
    assert_true(put(spool, "two\n"));
    spool->written = spool->claimed;
    assert_true(put(spool, "four\n"));
}

static void overtaking_leaves_out_what_another_is_writing(void **state)
{
    (void)state;
    struct spool *spool = new_spool();
    int file = new_file(0);
    assert_true(put(spool, "theirs\n"));
    spool->claimed = spool->put;
    assert_true(put(spool, "ours\n"));
    assert_false(spool_drain(spool, file, false));
    assert_true(spool_drain(spool, file, true));
    assert_int_equal(spool->written, 0);
    expect_contents(file, "ours\n");
}

static void a_failed_write_closes_the_spool(void **state)
{
    (void)state;
    struct spool *spool = new_spool();
    assert_true(put(spool, "line\n") && spool_drain(spool, -1, false));
    assert_int_equal(spool->state, SPOOL_CLOSED);
    assert_int_equal(spool->cause, EBADF);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_line_crosses_the_end_of_the_ring),
        UNIT_TEST(room_comes_back_only_after_the_write),
        UNIT_TEST(overtaking_leaves_out_what_another_is_writing),
        UNIT_TEST(a_failed_write_closes_the_spool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
