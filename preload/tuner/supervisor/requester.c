#include "preload/tuner/supervisor/requester.h"

#include "policy/base/clock.h"
#include "preload/cache/build_inputs.h"
#include "preload/cache/store.h"
#include "preload/capture/request.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>

/* The library writes a hand-over in one go. */
#define HAND_OVER_MS 1000

static pid_t application;
static double began_ms;
static struct message hand_over;
static int64_t asked_ns; /* For its first lock. */

/* The socket may outlive the application, in a child that it has forked. */
static bool application_has_ended(void)
{
    return application > 0 && kill(application, 0) < 0 && errno == ESRCH;
}

static bool is_left_without_a_word(void)
{
    struct pollfd watch = {.fd = CHANNEL_DESCRIPTOR, .events = POLLIN};
    return application_has_ended() && poll(&watch, 1, 0) == 0;
}

const struct channel requester_channel = {.socket = CHANNEL_DESCRIPTOR,
                                          .abandoned = is_left_without_a_word};

void requester_begin(pid_t process)
{
    application = process;
    began_ms = clock_now_ms();
}

static int64_t read_asked_ns(void)
{
    return hand_over.descriptor_count ? cache_lock_asked_ns(hand_over.descriptors[0]) : 0;
}

bool requester_has_given_up(void)
{
    if (hand_over.record)
        return read_asked_ns() != asked_ns;
    bool has_ended = application_has_ended();
    struct pollfd watch = {.fd = CHANNEL_DESCRIPTOR, .events = POLLIN};
    if (poll(&watch, 1, 0) <= 0)
        return has_ended;
    enum channel_result result =
        channel_receive(&requester_channel, &hand_over, clock_now_ms() + HAND_OVER_MS);
    asked_ns = read_asked_ns();
    return result != CHANNEL_OK;
}

bool requester_has_handed_over(void)
{
    return hand_over.record;
}

static void store(const struct rule *rule, const struct message *message)
{
    struct cache_entry entry;
    cache_entry_read(&entry, json_object_get(hand_over.record));
    struct cache_key key = {entry.gpu, rule, .symbol = entry.symbol, entry.code, entry.key};
    struct decision decision;
    decision_read(&decision, (struct message){.record = json_object_get(message->record)});
    decision.message.blob = message->blob;
    decision.tuning_ms = clock_now_ms() - began_ms;
    decision_keep_tries(&decision, &entry.decision);
    const char *root = record_text(hand_over.record, REQUEST_CACHE);
    struct error error = {0};
    if (root && !decision.pointers && key.gpu && key.symbol && key.key &&
        source_hash(key.rule, &key.sources, &error) == 0) {
        cache_use_root(root);
        cache_keep(&key, &decision);
    }
    error_clear(&error);
    decision.message.blob = (struct blob){0};
    decision_clear(&decision);
    cache_entry_clear(&entry);
}

bool requester_deliver(const struct rule *rule, const struct message *decision)
{
    if (requester_has_given_up())
        return false;
    if (!hand_over.record)
        return channel_send(&requester_channel, decision, CLOCK_NEVER) == CHANNEL_OK;
    if (rule)
        store(rule, decision);
    return false;
}
