#include "policy/base/clock.h"
#include "preload/common/channel.h"
#include "tests/unit/support/unit.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define MORE_THAN_A_SOCKET_HOLDS ((size_t)8 << 20)

struct pair {
    struct channel near;
    struct channel far;
    struct message sent;
    struct message received;
};

static void release(void *object)
{
    struct pair *pair = object;
    close(pair->near.socket);
    close(pair->far.socket);
    message_clear(&pair->sent);
    message_clear(&pair->received);
    free(pair);
}

/* With a message ready to send, whose blob has that size. */
static struct pair *pair_new(size_t size)
{
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    struct pair *pair = unit_defer(release, malloc(sizeof *pair));
    *pair = (struct pair){.near.socket = sockets[0], .far.socket = sockets[1]};
    pair->sent.record = record_parse("{\"step\": 1}");
    assert_int_equal(blob_fill(&pair->sent.blob, NULL, size), 0);
    for (size_t i = 0; i < size; i++)
        pair->sent.blob.data[i] = (char)(i % 251);
    return pair;
}

static double soon(void)
{
    return clock_now_ms() + 20;
}

static enum channel_result receive(struct pair *pair, double deadline)
{
    message_clear(&pair->received);
    return channel_receive(&pair->far, &pair->received, deadline);
}

static void *send_whole(void *object)
{
    struct pair *pair = object;
    channel_send(&pair->near, &pair->sent, CLOCK_NEVER);
    shutdown(pair->near.socket, SHUT_WR);
    return NULL;
}

static void a_big_message_arrives_whole_with_its_descriptors(void **state)
{
    (void)state;
    struct pair *pair = pair_new(MORE_THAN_A_SOCKET_HOLDS);
    const char *path = unit_write("file", "0123456789abcdefghijklmnopqrstuvwxyz");
    for (int i = 0; i < CHANNEL_MAX_DESCRIPTORS; i++) {
        pair->sent.descriptors[pair->sent.descriptor_count++] = open(path, O_RDONLY);
        assert_int_equal(lseek(pair->sent.descriptors[i], i, SEEK_SET), i);
    }
    pthread_t sender;
    assert_int_equal(pthread_create(&sender, NULL, send_whole, pair), 0);
    assert_int_equal(receive(pair, CLOCK_NEVER), CHANNEL_OK);
    pthread_join(sender, NULL);
    assert_int_equal(record_integer(pair->received.record, "step"), 1);
    assert_int_equal(pair->received.blob.size, MORE_THAN_A_SOCKET_HOLDS);
    assert_memory_equal(pair->received.blob.data, pair->sent.blob.data, MORE_THAN_A_SOCKET_HOLDS);
    assert_int_equal(pair->received.descriptor_count, CHANNEL_MAX_DESCRIPTORS);
    for (int i = 0; i < CHANNEL_MAX_DESCRIPTORS; i++) {
        assert_int_equal(lseek(pair->received.descriptors[i], 0, SEEK_CUR), i);
        assert_int_equal(fcntl(pair->received.descriptors[i], F_GETFD), FD_CLOEXEC);
    }
}

static void messages_keep_their_order_and_bounds(void **state)
{
    (void)state;
    struct pair *pair = pair_new(3);
    assert_int_equal(channel_send(&pair->near, &pair->sent, CLOCK_NEVER), CHANNEL_OK);
    assert_int_equal(channel_send_record(&pair->near, record_parse("{\"step\": 2}"), CLOCK_NEVER),
                     CHANNEL_OK);
    for (int step = 1; step <= 2; step++) {
        assert_int_equal(receive(pair, CLOCK_NEVER), CHANNEL_OK);
        assert_int_equal(record_integer(pair->received.record, "step"), step);
        assert_int_equal(pair->received.blob.size, step == 1 ? 3 : 0);
        assert_int_equal(pair->received.descriptor_count, 0);
    }
}

static void waits_end_at_their_deadline(void **state)
{
    (void)state;
    struct pair *pair = pair_new(MORE_THAN_A_SOCKET_HOLDS);
    double deadline = soon();
    assert_int_equal(receive(pair, deadline), CHANNEL_TIMEOUT);
    assert_true(clock_now_ms() >= deadline);
    assert_int_equal(channel_send(&pair->near, &pair->sent, soon()), CHANNEL_TIMEOUT);
    assert_false(channel_finish(&pair->near, soon()));
}

static void half_a_message_from_a_peer_that_left_is_none(void **state)
{
    (void)state;
    struct pair *pair = pair_new(MORE_THAN_A_SOCKET_HOLDS);
    assert_int_equal(channel_send(&pair->near, &pair->sent, soon()), CHANNEL_TIMEOUT);
    shutdown(pair->near.socket, SHUT_RDWR);
    assert_int_equal(receive(pair, CLOCK_NEVER), CHANNEL_CLOSED);
    assert_true(!pair->received.record && !pair->received.blob.data);
    assert_int_equal(channel_send(&pair->far, &pair->sent, CLOCK_NEVER), CHANNEL_CLOSED);
}

static void stray_text_is_no_message(void **state)
{
    (void)state;
    static const char text[] = "a line that was meant for a terminal\n";
    struct pair *pair = pair_new(0);
    assert_int_equal(file_write(pair->near.socket, text, sizeof text), 0);
    assert_int_equal(receive(pair, CLOCK_NEVER), CHANNEL_CLOSED);
}

static bool always(void)
{
    return true;
}

static void an_abandoned_wait_ends(void **state)
{
    (void)state;
    struct pair *pair = pair_new(0);
    pair->far.abandoned = always;
    assert_int_equal(receive(pair, CLOCK_NEVER), CHANNEL_CLOSED);
}

static void *answer_after_the_end(void *object)
{
    struct pair *pair = object;
    if (receive(pair, CLOCK_NEVER) == CHANNEL_CLOSED &&
        channel_send(&pair->far, &pair->sent, CLOCK_NEVER) == CHANNEL_OK)
        message_clear(&pair->sent);
    shutdown(pair->far.socket, SHUT_WR);
    return NULL;
}

static void finishing_waits_until_the_peer_has_ended(void **state)
{
    (void)state;
    struct pair *pair = pair_new(MORE_THAN_A_SOCKET_HOLDS);
    pthread_t peer;
    assert_int_equal(pthread_create(&peer, NULL, answer_after_the_end, pair), 0);
    assert_true(channel_finish(&pair->near, CLOCK_NEVER));
    /* A peer that was still sending would now fail, and keep its message. */
    shutdown(pair->near.socket, SHUT_RDWR);
    pthread_join(peer, NULL);
    assert_null(pair->sent.record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_big_message_arrives_whole_with_its_descriptors),
        UNIT_TEST(messages_keep_their_order_and_bounds),
        UNIT_TEST(waits_end_at_their_deadline),
        UNIT_TEST(half_a_message_from_a_peer_that_left_is_none),
        UNIT_TEST(stray_text_is_no_message),
        UNIT_TEST(an_abandoned_wait_ends),
        UNIT_TEST(finishing_waits_until_the_peer_has_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
