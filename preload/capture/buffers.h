/* The memory that a launch reaches through its arguments, as one rule declares them. */
#ifndef KTUNE_CAPTURE_BUFFERS_H
#define KTUNE_CAPTURE_BUFFERS_H

#include "policy/policy.h"
#include "preload/capture/capture.h"

/* Finds the allocation that holds an address. */
typedef bool allocation_lookup(const struct capture *capture, uint64_t address,
                               struct range *allocation);

/* Lists the allocations of a capture that has its arguments. */
int buffers_list_allocations(struct capture *capture, allocation_lookup *lookup,
                             struct error *error);

/* An aligned word of the arguments whose meaning the signature does not give. Starts as {0}. */
struct undeclared_word {
    uint64_t value;
    size_t parameter;
    size_t end; /* In the packed arguments. */
};

/* Steps on to the next one. False after the last. */
bool buffers_next_undeclared(const struct capture *capture, const struct signature *signature,
                             struct undeclared_word *word);

/* Sets its buffer ranges, the targets among them, and their regions. Leaves room for so many
 * regions of variables. */
int buffers_find(struct capture *capture, const struct signature *signature,
                 const struct scope *scope, allocation_lookup *lookup, struct ranges targets,
                 size_t variable_count, struct error *error);

/* False where the rule declares numbers there. */
bool buffers_may_hold_pointers(const struct signature *signature,
                               const struct buffer_range *buffer);

/* Fails unless some region is writable. */
int buffers_check_writes(const struct capture *capture, struct error *error);

/* Whether that fails only because this launch's outputs are null or have no elements. */
bool buffers_are_empty(const struct capture *capture, const struct signature *signature);

/* Gives a finished capture the buffer ranges that this rule would have made, on the copies that are
 * there. Fails where those do not cover them. */
int buffers_refit(struct capture *capture, const struct rule *rule, const struct scope *scope,
                  struct error *error);

/* Makes one region of neighbouring targets whose copies lie as they do, so that thousands of small
 * allocations take a trial few operations. The copies hold anything between those targets. */
void buffers_join_targets(struct capture *capture);

/* Gives a finished capture a subkey from its allocations, unless it has one. */
void buffers_group(struct capture *capture, void *const *arguments);

#endif
