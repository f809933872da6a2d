/* Messages between ktune's processes over a stream socket, with a deadline on every wait. */
#ifndef KTUNE_COMMON_CHANNEL_H
#define KTUNE_COMMON_CHANNEL_H

#include "policy/base/file.h"
#include "preload/common/record.h"

/* Where a process that ktune has started finds its end. */
#define CHANNEL_DESCRIPTOR 3

#define CHANNEL_MAX_DESCRIPTORS 32

struct channel {
    int socket;
    bool (*abandoned)(void); /* Asked now and then during a wait, if it is not null. */
    double eager_ms;         /* For so long a wait does not sleep, since waking takes time. */
};

struct message {
    json_object *record;
    struct blob blob;
    int descriptors[CHANNEL_MAX_DESCRIPTORS];
    size_t descriptor_count;
};

#define MESSAGE_EMPTY ((struct message){0})

enum channel_result {
    CHANNEL_OK,
    CHANNEL_CLOSED,
    CHANNEL_TIMEOUT,
};

/* The message stays the caller's. Deadlines are in clock_now_ms. */
enum channel_result channel_send(const struct channel *channel, const struct message *message,
                                 double deadline);

/* Sends a record alone, and releases it. */
enum channel_result channel_send_record(const struct channel *channel, json_object *record,
                                        double deadline);

/* Leaves the message empty unless it has arrived whole. */
enum channel_result channel_receive(const struct channel *channel, struct message *message,
                                    double deadline);

/* Ends our messages, and drops the peer's until it has closed its socket. False if the deadline
 * comes first. */
bool channel_finish(const struct channel *channel, double deadline);

void message_clear(struct message *message);

#endif
