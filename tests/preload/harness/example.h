/* A test is an example: a few runs of a program under LD_PRELOAD, and what each must come to.
 *
 * The runs of an example share a new directory, which is their working directory. It holds
 *   ktune.yaml, cache/, trace.jsonl
 *   launches.txt   what the simulated driver ran for the application in the last run
 *   log.txt    the log of the last run that `varies`
 *   sources/   a link to tests/preload/kernels
 *   images/    a link to what nvcc built from those
 * Commands go through sh. $BUILD is the build folder, $ROOT the repository, and PATH has ktune and
 * the test programs. $SIM is what the name of a family's application ends in.
 *
 * Every run must also end in time, leave no process and no sanitizer report behind, write only
 * well-formed events, and start a second process if it tunes, but none if it only uses the cache.
 *
 * A trace keeps every launch off the fast path that users run. So each example is carried out
 * twice, with the trace and then without it, in a second directory. There, a run is judged by all
 * but its events and candidates. That the winners ran shows in the marks that `increment` prints,
 * and on the simulation in launches.txt, which must be what it was with the trace. Where a run has
 * `decisions`, the order and number of launches may differ, and a `*` there leaves them open.
 *
 * Patterns are those of fnmatch, with @(this|that). */
#ifndef KTUNE_TESTS_EXAMPLE_H
#define KTUNE_TESTS_EXAMPLE_H

#include <stdbool.h>

#define MAX_RUNS 12
#define MAX_PATTERNS 8

struct run {
    const char *rules;       /* What follows `kernels:` in ktune.yaml. It stays for later runs. */
    const char *before;      /* Runs once that is written, while the last trace is still there. */
    const char *environment; /* NAME=VALUE words. */
    const char *preload;     /* In place of $BUILD/libktune.so. */
    const char *app;         /* Steps for the scenario application; see app/app.h. */
    const char *command;     /* Or any other command. */
    const char *after;       /* Must succeed. Like `before`, it runs without the library. */
    const char *after_trace; /* Likewise, but only where the run is traced. */
    bool always_traced;      /* A later run reads its trace. */

    int status;         /* 128 + N stands for signal N. */
    const char *output; /* A pattern for standard output, which is otherwise empty. */
    bool as_if_bare;    /* Status and both streams equal those of a run without the library. */

    /* A pattern for each message on standard error, in any order. There must be no others. */
    const char *messages[MAX_PATTERNS];

    /* A pattern for each event, in order, separated by "; ". One that ends in " x3" counts thrice.
     *   original                    a launch, by the variant that ran, and any error after it
     *   tuned reshape BLOCK=256     a decision, and likewise `cached` and `interim`
     *   declined REASON             and likewise `withdrawn` */
    const char *story;
    /* Where the order varies: in place of the story, the decisions alone, sorted. */
    const char *decisions;

    /* It launches until something has happened in the background, so its launches are not judged.
     * It logs at the level `info` to log.txt, which the application can watch. Warnings there count
     * as messages. Without the trace it must start no process, unless it tunes or has
     * `starts_tuner`. Any other run has KTUNE_AUDIT=none, as audits change launches over time. */
    bool varies;
    const char *log;        /* A pattern for all of that log. */
    const char *not_in_log; /* A text. */

    /* Each pattern must fit some candidate, which reads "LABEL [PARAMS] STATUS[ spills][: DETAIL]".
     */
    const char *candidates[MAX_PATTERNS];
    unsigned most_candidates;
    bool all_right; /* No candidate fails. */

    bool launches_as_before; /* The simulated driver runs just what it ran in the last run. */

    bool starts_tuner; /* Although the trace shows no tuning. */
    bool adopts;       /* The tuner is its own child, and so not seen. */
    unsigned tuners;   /* If set, how many it starts. */
};

struct example {
    const char *name;
    /* Either, if set, is the reason why the example is skipped on the other. */
    const char *simulation_only;
    const char *gpu_only;
    bool unsanitized_only;
    bool whole_gpu;    /* It disturbs other examples on a GPU, or they disturb it. */
    bool whole_cpu;    /* Simulated trials take so long that others would make them time out. */
    const char *needs; /* A command. Where it fails, the machine cannot run the example. */
    struct run runs[MAX_RUNS];
};

/* Each ends with an example that has no name. */
extern const struct example interception_examples[], host_examples[], report_examples[],
    result_examples[], survival_examples[], rule_examples[], variant_examples[], choice_examples[],
    cache_examples[], family_examples[], launcher_examples[], capture_examples[],
    reviewing_examples[], unmatched_examples[], trust_examples[], standby_examples[],
    compatibility_examples[], recompile_examples[], overlap_examples[], run_time_code_examples[],
    message_examples[], compiler_examples[], sandbox_examples[], variable_examples[],
    auto_examples[], background_examples[], audit_examples[], exactness_examples[], sum_examples[],
    launches_examples[], table_examples[], graph_examples[];

#endif
