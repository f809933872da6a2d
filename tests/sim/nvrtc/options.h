/* Turns NVRTC's options into g++'s. */
#ifndef KTUNE_SIM_NVRTC_OPTIONS_H
#define KTUNE_SIM_NVRTC_OPTIONS_H

#include <stdbool.h>
#include <stdio.h>

struct host_options {
    /* The caller gives room for two words an option. They point into the options. */
    const char **words;
    size_t count;
    /* Only an sm_XX architecture gets a cubin. */
    bool wants_cubin;
};

/* False, with the reason in the log, for an option that NVRTC would refuse. */
bool options_translate(struct host_options *host, const char *const *options, int count, FILE *log);

#endif
