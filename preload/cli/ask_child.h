/* Uses the driver in a child with a time limit, since a driver in trouble may hang or crash. */
#ifndef KTUNE_CLI_ASK_CHILD_H
#define KTUNE_CLI_ASK_CHILD_H

#include "policy/base/error.h"
#include "preload/common/record.h"

/* Runs in the child, and fills the answer. */
typedef int child_body(const void *argument, json_object *answer, struct error *error);

/* Gives the answer, which has `failure` if the body failed or did not end in time. In the second
 * case, the advice ends that text. */
json_object *ask_child(child_body *body, const void *argument, unsigned seconds,
                       const char *advice);

/* The child's part, also for a body that has gone on in another program. */
_Noreturn void ask_child_answer(child_body *body, const void *argument);

#endif
