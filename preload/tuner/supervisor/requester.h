/* The process that has sent the supervisor its request: the application, or `ktune tune`. */
#ifndef KTUNE_TUNER_SUPERVISOR_REQUESTER_H
#define KTUNE_TUNER_SUPERVISOR_REQUESTER_H

#include "policy/policy.h"
#include "preload/common/channel.h"

#include <sys/types.h>

extern const struct channel requester_channel;

/* Each request begins with this, for its application's process. */
void requester_begin(pid_t process);

/* Whether nobody wants the decision any more, or another process needs the GPU's memory. */
bool requester_has_given_up(void);

/* Whether the application has ended, and has left it to the tuner to store the decision. */
bool requester_has_handed_over(void);

/* Sends the decision, or else stores it under the rule, which may be null. False if no further
 * request can come. */
bool requester_deliver(const struct rule *rule, const struct message *decision);

#endif
