/* A capture's launch as the policy of today sees it, on a GPU of this machine. */
#ifndef KTUNE_CLI_TUNE_OPEN_CAPTURE_H
#define KTUNE_CLI_TUNE_OPEN_CAPTURE_H

#include "policy/key.h"
#include "preload/capture/capture.h"
#include "preload/capture/capture_file.h"

struct chosen_gpu {
    CUdevice device;
    CUuuid uuid;
    struct device_limits limits;
    int driver_version;
    char *description; /* As the library has it, for the cache's key. */
};

/* The policy that was loaded last, which most captures share. Starts as {0}. */
struct capture_policy {
    char *list;
    char *base;
    struct policy *policy;
};

struct opened_capture {
    struct capture_file file;
    struct capture capture;
    struct chosen_gpu gpu;
    const struct capture_policy *policy;
    void *arguments[SIGNATURE_MAX_PARAMETERS];
    struct scope scope;
    char *key_text;
    struct cache_key key;
};

/* Finds the GPU, the rule and the key. Reads only the head of the file. */
int open_capture(struct opened_capture *opened, const char *path, struct capture_policy *policy,
                 struct error *error);

/* Checks the rest of the file, and that it covers the rule's buffers. */
int opened_capture_prepare(struct opened_capture *opened, struct error *error);

/* Both are needed after a failure too. */
void opened_capture_close(struct opened_capture *opened);
void capture_policy_clear(struct capture_policy *policy);

#endif
