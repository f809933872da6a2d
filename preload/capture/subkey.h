/* What a recompiled kernel relies on beside its key: which pointers share an allocation, and what
 * is known to change between launches. Under a rule that recompiles, each subkey has its own
 * decision. */
#ifndef KTUNE_CAPTURE_SUBKEY_H
#define KTUNE_CAPTURE_SUBKEY_H

#include "policy/recompiled.h"
#include "preload/common/record.h"
#include "preload/cuda/launch.h"

/* In a key's text, the start of what a refinement adds. */
#define SUBKEY_CHANGING " changing="

struct subkey {
    size_t pointer_count;
    struct pointer_guard pointers[RECOMPILED_MAX_POINTERS];
    size_t changing_count;
    struct argument_field changing[RECOMPILED_MAX_VALUES];
    bool grid_changes;
};

/* Gives a number that names the allocation which holds the address, or 0 for none. */
typedef uint64_t allocation_namer(void *argument, uint64_t address);

/* Sets the pointers: the first aligned words of the arguments that lie in allocations. */
void subkey_group(struct subkey *subkey, const struct parameter_layout *layout,
                  void *const *arguments, allocation_namer *namer, void *argument);

/* -1 unless the field is one of its pointers. */
int subkey_find_group(const struct subkey *subkey, struct argument_field field);

/* Whether each launch whose pointers are grouped like this passes those guards on pointers. */
bool subkey_implies(const struct subkey *subkey, const struct recompiled *recompiled);

/* Notes what of this launch fails the other guards. False if that was all known. */
bool subkey_add_changes(struct subkey *subkey, const struct recompiled *recompiled,
                        const struct scope *scope);

bool subkey_equals(const struct subkey *one, const struct subkey *other);

/* The key's text, which it takes over, followed by the like of "pointers=0,1&2 changing=3,grid". */
char *subkey_text(char *key, const struct subkey *subkey);

json_object *subkey_write(const struct subkey *subkey);
bool subkey_read(struct subkey *subkey, json_object *record, const struct parameter_layout *layout);

#endif
