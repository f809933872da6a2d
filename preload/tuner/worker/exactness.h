/* Whether a candidate that misses the tolerance is no less exact than the original, measured
 * against the rule's reference.
 *
 * There is no room for a third copy of the results. So the three steps below follow a run of the
 * candidate, of the reference, and of the candidate again, and the reference's results take the
 * place of the original's. They look only at segments that differed in the first run. Each gives
 * STATUS_OK, STATUS_MISMATCH or STATUS_DECLINED, and adds to the error that tells of that run. */
#ifndef KTUNE_TUNER_WORKER_EXACTNESS_H
#define KTUNE_TUNER_WORKER_EXACTNESS_H

#include "preload/tuner/worker/sandbox.h"

/* Only numbers with a tolerance may differ, and NaN and infinities must be the original's. */
enum status exactness_admit(struct sandbox *sandbox, struct error *error);

/* Measures the original's errors. STATUS_INCONCLUSIVE if they are too large to trust the reference.
 */
enum status exactness_adopt_reference(struct sandbox *sandbox, struct error *error);

/* The candidate's largest error and its sum of squared errors must not exceed the original's. An
 * element of the candidate's that is within the tolerance of the reference counts as exact. */
enum status exactness_judge(struct sandbox *sandbox, struct error *error);

#endif
