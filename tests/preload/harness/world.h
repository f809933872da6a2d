/* Where the tests run: the build folder, the driver, and each example's directory. */
#ifndef KTUNE_TESTS_WORLD_H
#define KTUNE_TESTS_WORLD_H

#include <stdbool.h>

#define WORLD_TRACE "trace.jsonl"
#define WORLD_LAUNCHES "launches.txt"
#define WORLD_LOG "log.txt"

struct world {
    bool on_gpu;
    char *build;
    char *sources;
    char *sanitizer; /* ASan's or TSan's library, in a build that has one. */
};

extern struct world world;

/* Finds the folders, and sets the environment that all children inherit. */
void world_start(bool on_gpu);

/* Makes a new directory and goes there. `world_leave` removes it. */
void world_enter(void);
void world_leave(void);

/* Sets or unsets KTUNE_TRACE for later children. A new directory begins with it set. */
void world_set_traced(bool traced);

/* Has the simulated driver list what later children run, in WORLD_LAUNCHES. */
void world_list_launches(void);

/* A missing file reads as empty. The caller frees the text. */
char *world_read(const char *path);

#endif
