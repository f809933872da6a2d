/* What the library or `ktune tune` asks of the tuner, and the supervisor of its worker. */
#ifndef KTUNE_CAPTURE_REQUEST_H
#define KTUNE_CAPTURE_REQUEST_H

#include "preload/capture/capture.h"
#include "preload/common/channel.h"

#include <stdint.h>

struct request {
    const struct capture *capture;
    const char *policy; /* The list of policies, and the directory that it is relative to. */
    const char *base;
    uint64_t rule; /* Its fingerprint. */
    bool deterministic;
    double budget_ms;  /* How long the search may take. */
    double linger_ms;  /* How long the tuner then waits for another request. */
    pid_t application; /* The process that waits, if any, and its driver's version and file. */
    int driver_version;
    const char *driver;
    struct text_list packages; /* The Python package folders that it has loaded libraries from. */
    json_object *neighbours;   /* Labels of the winners of the kernel's other keys, or null. */
    uint64_t snapshot_offset;  /* 0, or the memory's place in a capture's file. */
    bool after_is_lost;        /* An earlier worker has written over the launch's results. */
    const char *gpu_prefix;    /* If set, the worker makes the GPU visible by this and its UUID. */
    json_object *write_only;   /* For the worker: pointers whose memory the kernel never reads. */
    bool lists_pointers; /* The worker replays nothing, and answers with a decision's `pointers`. */
    /* A fault in the tuner holds the application's kernels up for about 0.2 s. So where a kernel is
     * known to follow pointers, the original is replayed only if none leads out of the snapshot. */
    bool checks_pointers;
    /* The application goes on meanwhile, so the tuner leaves it the cores and the GPU. */
    bool is_background;
    double gpu_credit_ms; /* What trials may take of the GPU at once. */
    double gpu_share;     /* What they may take of its time besides, from so much later on. */
    double gpu_share_delay_ms;
    double kernel_share; /* What the kernel takes of the application's time. */
    /* Nothing is tuned. A second message has a winner's label, `function`, `recompiled` and image,
     * as in an order for the worker. The decision says whether that winner is wrong. */
    bool is_audit;
    /* An interim decision may come ahead of the final one. */
    bool wants_interim;
    /* Or these name the interim winner that is in use already, from a search that was cut short. */
    const char *interim_variant;
    const char *interim_plan;
    /* The blob is the module's image. The descriptors are the snapshot's pieces, or that file. */
    struct message message;
};

/* The caller releases the record. The rest stays the request's. */
struct message request_write(const struct request *request);
enum channel_result request_send(const struct channel *channel, const struct request *request,
                                 double deadline);

/* Takes the message over, and fills the capture. Both need clearing either way. */
int request_read(struct request *request, struct message message, struct capture *capture,
                 struct error *error);
void request_clear(struct request *request);

/* In place of a request, a message may ask whether a kernel is worth a snapshot. It has these two
 * members, `linger_ms`, and the module's image. The answer is a decline, or an empty decision. */
#define REQUEST_EXAMINE "examine" /* The kernel's symbol. */
#define REQUEST_CC "cc"

/* During a request, the library may say that the application is ending and that the tuner is to
 * store the decision itself. That message is the key's cache entry with this member, the cache's
 * folder. Its descriptors are the GPU's lock and the key's, which the tuner holds until it ends. */
#define REQUEST_CACHE "cache"

/* After the budget the finals get this long, and whoever waits for them a little longer. */
#define REQUEST_FINALS_MS 17000
#define REQUEST_GRACE_MS (REQUEST_FINALS_MS + 3000)

/* How long the tuner gets to stop its worker and end, before it is killed. */
#define REQUEST_STOP_MS 2000

/* Variables that the tuner does not inherit. Preloaded libraries and profilers are meant for the
 * application, and blocking launches would spoil the times. */
#define REQUEST_WITHHELD                                                                           \
    "LD_PRELOAD", "KTUNE_MODE", "CUDA_INJECTION64_PATH", "CUDA_LAUNCH_BLOCKING",                   \
        "CUDA_MODULE_LOADING", "CUDA_ENABLE_COREDUMP_ON_EXCEPTION",                                \
        "CUDA_DEVICE_WAITS_ON_EXCEPTION"

/* The subcommand of ktune that answers each request with a decision. For all but the first, an
 * empty record comes at once as a receipt. */
#define REQUEST_COMMAND "internal-supervisor"

/* What a worker takes beside its copies: a context, code, and the rest of partly used pages. */
#define REQUEST_WORKER_BYTES (768u << 20)

/* At most: the worker's copies, which are the trials' memory and the original's results, equal the
 * snapshot.
 */
static inline uint64_t request_memory(uint64_t snapshot_bytes)
{
    return 2 * snapshot_bytes + REQUEST_WORKER_BYTES;
}

#define REQUEST_MIB(bytes) ((unsigned long long)(((bytes) + (1 << 20) - 1) >> 20))

#endif
