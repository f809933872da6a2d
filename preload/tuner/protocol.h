/* What the supervisor and its worker say to each other.
 *
 * The worker first gets the library's request, and answers once it has replayed the original, with
 * `uniform_inputs` as in a decision and `after_is_lost` and `misses_gpu` for later workers. An
 * answer to `lists_pointers` or `checks_pointers` may instead be inconclusive, with a decision's
 * `pointers`. Only ORDER_RELEASE may follow that.
 *
 * Each later message is an order, with
 *   order             enum order
 *   number            a number that stands for the candidate; 0 is the original
 *   variant, params   as in the trace
 *   function          its symbols as in a decision, if they are known
 *   recompiled        a struct recompiled_code, for such a candidate
 *   patience_ms       what a trial may take of the time that is left
 *   samples           how many times to take
 * and the candidate's image, if it has one, as the blob.
 *
 * Each answer has `status`, and a `detail` unless that is STATUS_OK. Where they are known it has
 * `function`, `registers`, `spill_bytes`, and `times`, a list of microseconds. `spent` says that
 * the worker can take no further order, and `gpu_us` about what it has taken of the GPU since its
 * last answer. `wants_reference` asks for the same order again after an ORDER_LOAD_REFERENCE.
 * In the background it may decline unasked, and end, when GPU memory gets short. */
#ifndef KTUNE_TUNER_PROTOCOL_H
#define KTUNE_TUNER_PROTOCOL_H

#include "preload/cache/decision.h"

#define PROTOCOL_COMMAND "internal-worker"
#define PROTOCOL_MAX_SAMPLES 8
#define PROTOCOL_CHAIN_LAUNCHES 16

/* Most orders take less, and for so long neither side sleeps while it waits. */
#define PROTOCOL_EAGER_MS 3

enum order {
    ORDER_VERIFY,         /* From the trial state, against the original. */
    ORDER_TIME,           /* Only what has been verified. */
    ORDER_CONFIRM,        /* The further checks of a winner. */
    ORDER_REPEAT,         /* One time, of a launch that starts from its own results. */
    ORDER_AUDIT,          /* On the application's own data, against the original. */
    ORDER_LOAD_REFERENCE, /* The rule's, whose image and `function` it has. */
    ORDER_RELEASE,        /* Free the job's memory. The next message is another request. */
    ORDER_CHAIN,          /* Like ORDER_TIME, but each is a launch's share of a queued chain. */
};

#endif
