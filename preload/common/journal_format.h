/* The journal: a private folder in which an application's processes tell `ktune run`, `profile` and
 * `init` what happens in them. KTUNE_JOURNAL names it.
 *
 *   events          JSON Lines from all processes, each with `event` and `pid`
 *   errno.N         empty; N is 0, or why a write first failed. Renaming it needs no room on a disk
 *   NAME.samples    a profiled process's launches, as struct journal_sample
 *   NAME.kinds      JSON Lines: what the samples of that name are launches of
 *   CODE.image      for `init`, a copy of the module with that code hash */
#ifndef KTUNE_COMMON_JOURNAL_FORMAT_H
#define KTUNE_COMMON_JOURNAL_FORMAT_H

#include <stdint.h>

#define JOURNAL_EVENTS "events"
#define JOURNAL_ERRNO "errno."
#define JOURNAL_NO_ERRNO JOURNAL_ERRNO "0"
#define JOURNAL_SAMPLES ".samples"
#define JOURNAL_GROUPS ".kinds"
#define JOURNAL_IMAGE ".image"

/* What a group's record has for `init`. The file is a copy in the journal, or with a size the
 * program or library that holds the image. */
#define JOURNAL_ARCHITECTURE "architecture"
#define JOURNAL_IMAGE_FILE "image_file"
#define JOURNAL_IMAGE_OFFSET "image_offset"
#define JOURNAL_IMAGE_SIZE "image_size"
#define JOURNAL_IMAGE_ERRNO "image_errno" /* Why there is no copy. */

/* Each group's record has these: the hash of its GPU's UUID, and that GPU's kind. */
#define JOURNAL_GPU "gpu"
#define JOURNAL_GPU_KIND "gpu_kind"

/* The group of an empty kernel of ktune's own, which shows what the timing itself costs. */
#define JOURNAL_BLANK 0

enum sample_state {
    SAMPLE_UNUSED, /* Or the driver refused the launch. */
    SAMPLE_CAPTURED,
    SAMPLE_UNTIMED,
    SAMPLE_TIMED,
};

/* Written through a shared mapping, so that it outlasts a process that is killed. */
struct journal_sample {
    _Atomic uint32_t state; /* enum sample_state; set after the rest */
    uint32_t group;
    uint32_t track; /* Counts the process's contexts. Each has its own origin for gpu_us. */
    float us;       /* Between the two events. */
    float slack_us; /* At most so much of that may have been a wait for the host. */
    uint64_t stream;
    uint64_t bytes; /* Of its buffers, or 0 where that is not known. */
    double host_us; /* When it was launched, by clock_now_ms. */
    double gpu_us;  /* When it started. */
};

#endif
