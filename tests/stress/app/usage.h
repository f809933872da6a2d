/* What the process has in use. */
#ifndef KTUNE_TESTS_USAGE_H
#define KTUNE_TESTS_USAGE_H

struct usage {
    long heap_bytes;
    long mapped_bytes;
    long descriptors; /* Other than sockets. */
    long sockets;
    long device_bytes;
    long driver_objects;
};

struct usage usage_now(void);

/* Ends the program if descriptors or anything of the driver's have been added since. */
void usage_expect_no_leak(struct usage before);

/* The same, and for the host's memory too. */
void usage_expect_flat(struct usage before);

#endif
