/* An error's cause, carried up to the one place that reports it. */
#ifndef KTUNE_POLICY_BASE_ERROR_H
#define KTUNE_POLICY_BASE_ERROR_H

#include "policy/base/base.h"

/* Starts as {0}. Whoever declares one ends with error_clear. */
struct error {
    char *message;
    int code; /* The driver's result, where it caused the error. Lasts until error_clear. */
};

/* Replaces the message, which the arguments may quote. */
void error_format(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* As error_format, with the value -1. A macro, so that static analysis sees the value. */
#define error_set(...) (error_format(__VA_ARGS__), -1)
#define error_no_memory(error) (error_clear(error), -1)

/* Never null: an error without a message is a failed allocation. */
const char *error_text(const struct error *error);
void error_clear(struct error *error);

#endif
