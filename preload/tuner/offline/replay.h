/* A capture's launch as the policy of today sees it, on a GPU of this machine. */
#ifndef KTUNE_TUNER_OFFLINE_REPLAY_H
#define KTUNE_TUNER_OFFLINE_REPLAY_H

#include "preload/common/cache.h"
#include "preload/common/capture_file.h"
#include "preload/tuner/offline/machine.h"

/* The policy that was loaded last, which most captures share. Starts as {0}. */
struct replay_policy {
    char *list;
    char *base;
    struct policy *policy;
};

struct replay {
    struct capture_file file;
    struct capture capture;
    struct machine machine;
    const struct replay_policy *policy;
    void *arguments[SIGNATURE_MAX_PARAMETERS];
    struct scope scope;
    char *key_text;
    struct cache_key key;
};

/* Finds the GPU, the rule and the key. Reads only the head of the file. */
int replay_open(struct replay *replay, const char *path, struct replay_policy *policy,
                struct error *error);

/* Checks the rest of the file, and that it covers the rule's buffers. */
int replay_prepare(struct replay *replay, struct error *error);

/* Both are needed after a failure too. */
void replay_close(struct replay *replay);
void replay_policy_clear(struct replay_policy *policy);

#endif
