/* A stream and a buffer on which a stress application launches `advance` and checks the sum. Any
 * wrong result or unexpected error ends the program with status 1. */
#ifndef KTUNE_TESTS_LANE_H
#define KTUNE_TESTS_LANE_H

#include <cuda.h>
#include <err.h>

#define CHECK(call) lane_check(call, #call)

/* What the kernels of kernels.cu leave in `seen`. */
enum mark {
    MARK_ORIGINAL = 1,
    MARK_WINNER,
};

struct lane {
    CUstream stream;
    CUdeviceptr x, seen;
    long launches;
};

struct code {
    CUmodule module;
    CUfunction function;
};

void lane_check(CUresult result, const char *call);

/* Makes the primary context current in this thread. */
struct lane lane_new(void);
struct code lane_load(void);

/* Each tag is a key. */
CUresult lane_try(struct lane *lane, struct code code, int tag);
void lane_launch(struct lane *lane, struct code code, int tag);

/* Checks that every launch has run once, and tells which kernel ran last. */
enum mark lane_finish(const struct lane *lane);

/* The lines of log.txt that have this text. They show what has happened in the background. */
long lane_count_logged(const char *text);

#endif
