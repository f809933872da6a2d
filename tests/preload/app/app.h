/* The scenario application knows nothing of ktune. Its arguments are steps, `name` or
 * `name:argument`, run in order. Each step checks its own results, and a wrong one ends the
 * program with status 1. */
#ifndef KTUNE_TESTS_APP_H
#define KTUNE_TESTS_APP_H

#include "tests/preload/app/cuda_table.h"

#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CUDA(name, ...) app_check(cuda.name(__VA_ARGS__), #name)

/* The value around every buffer. */
#define GUARD 7.0f

struct step {
    const char *name;
    void (*run)(const char *argument); /* The argument may be empty. */
};

/* Each ends with a step that has no name. */
extern const struct step context_steps[], launch_steps[], memory_steps[], arithmetic_steps[],
    concurrent_steps[], process_steps[], loop_steps[], column_steps[], batch_steps[];

struct app {
    CUcontext context;
    CUmodule module;
    CUstream stream;    /* For all copies and launches. */
    int n;              /* Elements in a buffer, and threads in a launch. */
    const char *kernel; /* If set, it runs in place of a step's own. */
    bool as_kernel;     /* Launch a CUkernel, not a CUfunction. */
    bool dependent;     /* Let launches start before their predecessors end. */
};

extern struct app app;

void app_check(CUresult result, const char *call);
int app_number(const char *argument, int fallback);

void context_create(const char *argument);
CUfunction context_function(const char *name);
CUstream context_new_stream(void);

/* Blocks of 64 that cover that many threads. `sizes` has each argument's bytes, and then 0. */
CUresult launch_try(const char *name, CUstream stream, int threads, void **arguments,
                    const size_t *sizes);

/* Launches `app.kernel`, or else this one, over `app.n` threads. */
void launch(const char *name, void **arguments, const size_t *sizes);

pthread_t start_thread(void *(*run)(void *), void *argument);

/* Between these two another thread captures a graph, so this one may launch, but neither allocate
 * nor synchronise. */
void open_capture(const char *argument);
void close_capture(const char *argument);

/* Whether some part of log.txt fits that pattern of fnmatch. */
bool loop_is_logged(const char *part);

/* Element i is `start + i * slope`. */
struct ramp {
    float start, slope;
};

/* It lasts as long as the context. Guards lie on both sides, in the same allocation. */
CUdeviceptr memory_new(int count, struct ramp ramp);
volatile int *memory_new_pinned(void);

#define CHUNK_BYTES ((size_t)2 << 20)

/* Two chunks in one reservation. The first is in the GPU's memory. */
CUdeviceptr memory_new_chunks(CUmemLocationType second);
void memory_write(CUdeviceptr to, const void *from, size_t bytes);
void memory_read(void *to, CUdeviceptr from, size_t bytes);

/* Ends the program unless the guards are intact and the elements within that relative error. Gives
 * whether they are exact. */
bool memory_expect(CUdeviceptr buffer, int count, struct ramp ramp, float error);

/* The operands of `increment`. x begins as 0, 1, 2 and so on. */
struct increment {
    CUdeviceptr x, seen;
};

struct increment increment_new(void);
void increment_launch(struct increment *increment);

/* Checks x, and prints the mark of the kernel that ran last. */
void increment_expect(const struct increment *increment, int times);

#endif
