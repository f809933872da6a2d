#include "preload/common/channel.h"

#include "policy/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define TICK_MS 50
#define MAX_PART_BYTES (UINT64_C(1) << 32)

struct header {
    uint64_t text_size;
    uint64_t blob_size;
};

struct control {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(CHANNEL_MAX_DESCRIPTORS * sizeof(int))];
};

static enum channel_result await(const struct channel *channel, short event, double deadline)
{
    struct pollfd watch = {.fd = channel->socket, .events = event};
    double eager_until = clock_now_ms() + channel->eager_ms;
    while (clock_now_ms() < eager_until && poll(&watch, 1, 0) == 0)
        sched_yield();
    for (;;) {
        double left = deadline - clock_now_ms();
        int ready = poll(&watch, 1, (int)ceil(fmin(fmax(left, 0), TICK_MS)));
        if ((ready < 0 && errno != EINTR) || (channel->abandoned && channel->abandoned()))
            return CHANNEL_CLOSED;
        if (ready > 0)
            return CHANNEL_OK;
        if (left <= 0)
            return CHANNEL_TIMEOUT;
    }
}

/* The descriptors go with the first bytes. */
static ssize_t send_some(int socket, struct iovec part, struct message *message)
{
    struct control control = {0};
    struct msghdr envelope = {.msg_iov = &part, .msg_iovlen = 1};
    size_t size = message->descriptor_count * sizeof(int);
    if (size) {
        envelope.msg_control = control.bytes;
        envelope.msg_controllen = CMSG_SPACE(size);
        struct cmsghdr *rights = (struct cmsghdr *)control.bytes;
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        rights->cmsg_len = CMSG_LEN(size);
        memcpy(CMSG_DATA(rights), message->descriptors, size);
    }
    ssize_t count = sendmsg(socket, &envelope, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count > 0)
        message->descriptor_count = 0;
    return count;
}

static ssize_t receive_some(int socket, struct iovec part, struct message *message)
{
    struct control control = {0};
    struct msghdr envelope = {.msg_iov = &part,
                              .msg_iovlen = 1,
                              .msg_control = control.bytes,
                              .msg_controllen = sizeof control.bytes};
    ssize_t count = recvmsg(socket, &envelope, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    struct cmsghdr *rights = count > 0 ? CMSG_FIRSTHDR(&envelope) : NULL;
    if (rights && rights->cmsg_type == SCM_RIGHTS) {
        message->descriptor_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(message->descriptors, CMSG_DATA(rights), message->descriptor_count * sizeof(int));
    }
    return count;
}

/* Moves the parts in turn, in the direction that the poll event names. */
static enum channel_result transfer(const struct channel *channel, short event, struct iovec *parts,
                                    size_t part_count, struct message *message, double deadline)
{
    for (struct iovec *part = parts; part < parts + part_count; part++) {
        while (part->iov_len > 0) {
            enum channel_result result = await(channel, event, deadline);
            if (result != CHANNEL_OK)
                return result;
            ssize_t count = event == POLLOUT ? send_some(channel->socket, *part, message)
                                             : receive_some(channel->socket, *part, message);
            if (count < 0 && (errno == EINTR || errno == EAGAIN))
                continue;
            if (count <= 0)
                return CHANNEL_CLOSED;
            part->iov_base = (char *)part->iov_base + count;
            part->iov_len -= (size_t)count;
        }
    }
    return CHANNEL_OK;
}

enum channel_result channel_send(const struct channel *channel, const struct message *message,
                                 double deadline)
{
    const char *text = record_print(message->record);
    if (!text)
        return CHANNEL_CLOSED;
    struct header header = {strlen(text), message->blob.size};
    struct iovec parts[] = {
        {&header, sizeof header},
        {(char *)text, header.text_size},
        {message->blob.data, header.blob_size},
    };
    struct message unsent = *message;
    return transfer(channel, POLLOUT, parts, 3, &unsent, deadline);
}

enum channel_result channel_send_record(const struct channel *channel, json_object *record,
                                        double deadline)
{
    struct message message = {.record = record};
    enum channel_result result = channel_send(channel, &message, deadline);
    message_clear(&message);
    return result;
}

static enum channel_result receive_body(const struct channel *channel, const struct header *header,
                                        struct message *message, double deadline)
{
    struct blob text = {0};
    enum channel_result result = CHANNEL_CLOSED;
    if (header->text_size < MAX_PART_BYTES && header->blob_size < MAX_PART_BYTES &&
        blob_fill(&text, NULL, header->text_size) == 0 &&
        blob_fill(&message->blob, NULL, header->blob_size) == 0) {
        struct iovec parts[] = {{text.data, text.size}, {message->blob.data, message->blob.size}};
        result = transfer(channel, POLLIN, parts, 2, message, deadline);
    }
    if (result == CHANNEL_OK) {
        message->record = record_parse(text.data);
        if (!message->record)
            result = CHANNEL_CLOSED;
    }
    blob_clear(&text);
    return result;
}

enum channel_result channel_receive(const struct channel *channel, struct message *message,
                                    double deadline)
{
    *message = MESSAGE_EMPTY;
    struct header header = {0};
    struct iovec part = {&header, sizeof header};
    enum channel_result result = transfer(channel, POLLIN, &part, 1, message, deadline);
    if (result == CHANNEL_OK)
        result = receive_body(channel, &header, message, deadline);
    if (result != CHANNEL_OK)
        message_clear(message);
    return result;
}

bool channel_finish(const struct channel *channel, double deadline)
{
    shutdown(channel->socket, SHUT_WR);
    struct message late;
    enum channel_result result;
    while ((result = channel_receive(channel, &late, deadline)) == CHANNEL_OK)
        message_clear(&late);
    return result == CHANNEL_CLOSED;
}

void message_clear(struct message *message)
{
    json_object_put(message->record);
    blob_clear(&message->blob);
    for (size_t i = 0; i < message->descriptor_count; i++)
        close(message->descriptors[i]);
    *message = MESSAGE_EMPTY;
}
