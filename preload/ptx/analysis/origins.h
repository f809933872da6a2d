/* Where each address comes from.
 *
 * A root is the start of a symbol, or a pointer among the arguments. An address that is a root plus
 * integers is taken to stay in the root's allocation, as C demands. A pointer that is loaded
 * from memory is no root, since no guard can see it: it may lead anywhere, with any alignment. */
#ifndef KTUNE_PTX_ANALYSIS_ORIGINS_H
#define KTUNE_PTX_ANALYSIS_ORIGINS_H

#include "preload/ptx/code.h"

enum ptx_origin_state {
    PTX_UNSEEN,
    PTX_LINEAR,  /* An integer, plus at most one root and minus at most one. */
    PTX_OBSCURE, /* It may depend on roots in any way. */
};

/* How whole words from memory, any of which may be a pointer, are among a sum's terms. */
enum {
    PTX_ADDS_LOADED = 1,
    PTX_SUBTRACTS_LOADED = 2,
};

struct ptx_origin {
    uint8_t state;
    bool is_generic; /* For shared and local roots, whose generic addresses are other numbers. */
    uint32_t plus;   /* A symbol's index, or the count of symbols plus a group, or PTX_NONE. */
    uint32_t minus;
    uint8_t loaded; /* It does not count for ptx_origin_equals. */
};

struct ptx_origins {
    const struct ptx_code *code;
    /* The input: the arguments that are pointers. Those in one group have one root. */
    struct pointer_guard pointers[RECOMPILED_MAX_POINTERS];
    size_t pointer_count;
    bool is_null[RECOMPILED_MAX_POINTERS]; /* For each group. */
    /* The results. */
    struct ptx_origin *registers;
    unsigned spaces_with_addresses; /* A bit for each space into which the kernel stores some. */
};

/* How a kernel uses the memory of a root, or of all addresses that have none. */
struct ptx_usage {
    bool is_read;
    bool is_written;
    bool has_loaded_term; /* In some address. */
};

int ptx_origins_find(struct ptx_origins *origins, struct arena *arena);

struct ptx_origin ptx_origin_of(const struct ptx_origins *origins,
                                const struct ptx_operand *operand);
bool ptx_origin_equals(struct ptx_origin a, struct ptx_origin b);

static inline bool ptx_origin_has_roots(struct ptx_origin origin)
{
    return origin.state == PTX_LINEAR && (origin.plus != PTX_NONE || origin.minus != PTX_NONE);
}

/* Whether the instruction, given its sources without their roots, yields its result without its. */
bool ptx_origin_passes_through(const struct ptx_origins *origins,
                               const struct ptx_instruction *instruction);

/* The root of the memory that an address in brackets leads to, or PTX_NONE if that is unknown. */
uint32_t ptx_root_of(const struct ptx_origins *origins, const struct ptx_instruction *instruction,
                     const struct ptx_operand *address);
enum ptx_space ptx_root_space(const struct ptx_code *code, uint32_t root);

/* Fills one usage for each symbol and then for each of RECOMPILED_MAX_POINTERS groups. `elsewhere`
 * is for global memory that is reached in any other way. */
struct ptx_usage *ptx_origins_usage(const struct ptx_origins *origins, struct arena *arena,
                                    struct ptx_usage *elsewhere);

#endif
