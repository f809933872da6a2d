/* A variant's module is separate from the application's. A variable that both define exists twice,
 * and the application's changes never reach the variant's copy. */
#ifndef KTUNE_TUNER_WORKER_NAMESAKES_H
#define KTUNE_TUNER_WORKER_NAMESAKES_H

#include "policy/base/error.h"
#include "policy/base/file.h"

/* Fails if both images have a variable of the same plain name, in any scope or memory space. */
int namesakes_check(const struct blob *variant, const struct blob *application,
                    struct error *error);

#endif
