#include "preload/common/trace_ring.h"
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

static struct trace_ring *new_spool(void)
{
    int memory = new_file(TRACE_RING_FILE_BYTES);
    struct trace_ring *ring = trace_ring_map(memory);
    assert_non_null(ring);
    close(memory);
    return ring;
}

static bool put(struct trace_ring *ring, const char *line)
{
    return trace_ring_put(ring, &(struct iovec){(char *)line, strlen(line)}, 1, strlen(line));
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
    struct trace_ring *ring = new_spool();
    int file = new_file(0);
    ring->put = ring->claimed = ring->written = TRACE_RING_BYTES - 3;
    assert_true(put(ring, "first\n") && put(ring, "second\n"));
    assert_true(trace_ring_drain(ring, file, false));
    assert_false(trace_ring_drain(ring, file, false));
    expect_contents(file, "first\nsecond\n");
}

static void room_comes_back_only_after_the_write(void **state)
{
    (void)state;
    struct trace_ring *ring = new_spool();
    ring->put = ring->claimed = TRACE_RING_BYTES - 4;
    assert_false(put(ring, "four\n"));
    assert_true(put(ring, "two\n"));
    ring->written = ring->claimed;
    assert_true(put(ring, "four\n"));
}

static void overtaking_leaves_out_what_another_is_writing(void **state)
{
    (void)state;
    struct trace_ring *ring = new_spool();
    int file = new_file(0);
    assert_true(put(ring, "theirs\n"));
    ring->claimed = ring->put;
    assert_true(put(ring, "ours\n"));
    assert_false(trace_ring_drain(ring, file, false));
    assert_true(trace_ring_drain(ring, file, true));
    assert_int_equal(ring->written, 0);
    expect_contents(file, "ours\n");
}

static void a_failed_write_closes_the_spool(void **state)
{
    (void)state;
    struct trace_ring *ring = new_spool();
    assert_true(put(ring, "line\n") && trace_ring_drain(ring, -1, false));
    assert_int_equal(ring->state, TRACE_RING_CLOSED);
    assert_int_equal(ring->cause, EBADF);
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
