/* A capture set up on the GPU, ready for trials. The context and ktune's own kernels stay for the
 * next. */
#ifndef KTUNE_TUNER_WORKER_SANDBOX_H
#define KTUNE_TUNER_WORKER_SANDBOX_H

#include "preload/cuda/variant_launch.h"
#include "preload/tuner/worker/snapshot_view.h"

/* What the memory holds as a trial starts. */
enum memory_state {
    STATE_NONE,
    STATE_BEFORE,    /* What the application's launch met. */
    STATE_TRIAL,     /* That, with buffers zeroed and poisoned. */
    STATE_PERTURBED, /* "Before", with other values for floating-point zeros. */
    STATE_RESUMED,   /* "Before", with the launch's results for its other zeros. */
};

struct sandbox {
    const struct job *job;
    struct address_space space;
    struct settings own_stack; /* The limit that the context had before. */
    struct original original;
    struct launch launch; /* With the `while_tuning` values, which the next two hold. */
    struct blob packed;
    void *arguments[SIGNATURE_MAX_PARAMETERS];
    struct gpu_ops ops;
    struct segments segments;
    struct snapshot_view view;
    enum memory_state kept_state;           /* From which the original left what is kept. */
    const struct variant_launch *reference; /* The rule's, once it has been loaded. */
    bool wants_reference;                   /* The last order has failed for lack of that. */
    bool is_tidy;    /* Only verified kernels have run since the trial state was restored. */
    bool is_spent;   /* The original has failed where that proves nothing; it needs a new worker. */
    bool misses_gpu; /* CUDA_VISIBLE_DEVICES may hide it. */
    uint8_t scratch_flips; /* The bits in which the bytes of scratch memory differ from poison. */
    CUdeviceptr scratch;   /* Candidates take turns in it. */
    uint64_t scratch_size;
    uint64_t cache_bytes; /* Of the L2 cache. */
    double original_us;
    double patience_ms; /* For candidates; see protocol.h. */
};

/* The sandbox is all zeros, or has been closed. */
enum status sandbox_open(struct sandbox *sandbox, const struct job *job, struct error *error);

/* Only one that has opened. False if the driver has kept something. */
bool sandbox_close(struct sandbox *sandbox);

#endif
