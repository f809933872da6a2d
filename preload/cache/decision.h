/* What a tuning comes to, as the tuner sends it and the cache keeps it. */
#ifndef KTUNE_CACHE_DECISION_H
#define KTUNE_CACHE_DECISION_H

#include "policy/candidate.h"
#include "preload/common/channel.h"

#define DECISION_ORIGINAL "original"

/* The key under which the cache has a decline for a whole kernel. */
#define DECISION_ALL_KEYS "all keys"

enum status {
    STATUS_OK,

    /* These end one candidate. */
    STATUS_MISMATCH,
    STATUS_FAULT,
    STATUS_TIMEOUT,
    STATUS_COMPILE_FAILED,
    STATUS_LAUNCH_FAILED,
    STATUS_SKIPPED,

    /* These end the tuning. */
    STATUS_DECLINED,
    STATUS_NOT_REPRODUCED, /* The original does not do in the sandbox what it did in the
                              application. */
    STATUS_NOT_DETERMINISTIC,
    STATUS_INCONCLUSIVE,
    STATUS_ADDRESS_TAKEN, /* Another worker may have more luck. */
};

/* The one param of a recompiled candidate. */
#define LABEL_PLAN "plan"

#define LESSONS_CHANGES "changes"     /* What the winner changed. */
#define LESSONS_OBSTACLES "obstacles" /* Why a transformation was not allowed. */
#define LESSONS_WARNINGS "warnings"   /* Why results may be wrong. */
#define LESSONS_REMARKS "remarks"

/* A candidate by name, which holds outside the process that has its rule. */
struct candidate_label {
    const char *variant;
    json_object *params;
};

struct candidate_result {
    struct candidate_label label;
    enum status status;
    const char *status_name; /* For the reader and the writer alone. */
    double us;               /* 0 unless it was timed. */
    int registers;           /* 0 unless it was loaded. */
    int spill_bytes;
    const char *detail;
};

/* It has a winner or is declined. */
struct decision {
    const char *declined; /* The reason. */
    bool inconclusive;    /* A later launch may prove more. */
    bool quiet;           /* The user has nothing to mend. */
    /* Of an inconclusive one: how many launches were tried, a hash of the first one's inputs, and
     * how often other inputs have made the tries begin again. */
    unsigned attempts;
    uint64_t inputs;
    unsigned restarts;
    struct candidate_label winner;
    /* The winner's symbol, unless it is the original's own function. Those of several launches are
     * separated by spaces. */
    const char *function;
    bool starts_early;      /* That function may keep a programmatic dependent launch. */
    bool variables_checked; /* Its code duplicates no variable. Earlier releases missed some. */
    /* Of a recompiled winner, a list of struct recompiled_code: itself, and perhaps a general one
     * for the launches that fail its guards. */
    json_object *recompiled;
    /* What the PTX shows, for the report: a list of sentences under each of the LESSONS_ names.
     * Null in a decision that was made without a look at the PTX. */
    json_object *lessons;
    /* Of a decline: words in the snapshot that look like addresses of memory which it lacks, or
     * null. Only the application can tell whether they are, so the decline is not final before it
     * has. It is inconclusive where the original has not been replayed. */
    json_object *pointers;
    double original_us;
    double winner_us;
    double overlap_us; /* What the winner takes more where no launch is queued ahead of it. */
    double tuning_ms;
    struct candidate_result *candidates;
    size_t candidate_count;
    bool uniform_inputs; /* All elements of every input were equal, which proves little. */
    bool is_interim;     /* Its winner is the best so far of a search that has not ended. */
    bool is_for_kernel;  /* A decline that holds for all of the kernel's keys. */
    bool is_wrong;       /* The audited winner is, as `declined` says, or else the interim one. */
    double gpu_ms;       /* About what the trials have taken of the GPU. */
    bool lasting;        /* It may be cached. */
    uint64_t sources;    /* The hash of the variants' sources when the tuning ended. */
    /* The record holds the texts of one that was read. The blob is the winner's code, if any. */
    struct message message;
};

/* Not every record that holds a decision has all of it. */
enum decision_part {
    DECISION_WINNER = 1,
    DECISION_TIMES = 2,
    DECISION_CANDIDATES = 4,
    DECISION_REMARKS = 8,
    DECISION_LAUNCH = 16,
    DECISION_PASSING = 32, /* Needed only until it is stored. */
    DECISION_ALL = 63,
};

/* Both give the record. */
json_object *decision_write(json_object *record, const struct decision *decision, unsigned parts);
json_object *decision_write_result(json_object *record, struct candidate_result result);

/* Both need clearing afterwards. The first takes the message over. */
void decision_read(struct decision *decision, struct message message);
void decision_decline(struct decision *decision, const char *reason);
void decision_clear(struct decision *decision);

/* Makes an inconclusive decision one to store, with the other's count of tries. */
void decision_keep_tries(struct decision *decision, const struct decision *tries);

bool decision_keeps_original(const struct decision *decision);

/* "compile_failed", and "it does not compile". For the statuses that end one candidate. */
const char *status_name(enum status status);
const char *status_meaning(enum status status);

/* A null candidate is the original. The caller releases the params. */
struct candidate_label label_of_candidate(const struct candidate *candidate);

/* The reverse. False where the rule has no such candidate. */
bool label_find(struct candidate_label label, const struct rule *rule, struct candidate *candidate);

/* "tiled X=8 Y=16". The caller frees it. */
char *label_text(struct candidate_label label);

extern const struct record_member label_members[];

#endif
