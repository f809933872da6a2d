/* Runs the user's application, and ends as it did. */
#ifndef KTUNE_CLI_APPLICATION_H
#define KTUNE_CLI_APPLICATION_H

#include <stdbool.h>

/* Becomes the application. If that fails it says so, and gives 126 or 127 as a shell would. */
int application_become(const char *command, char **words);

struct ending {
    bool started;
    int status; /* 128 + N for signal N. */
    int signal; /* Or 0. */
};

/* Runs it as a child that gets this process's signals and dies with it. `tick`, if given, is called
 * several times a second. */
struct ending application_run(const char *command, char **words, void (*tick)(void *),
                              void *argument);

/* Dies of the application's signal, so that a shell stops its loop; else gives its status. */
int application_mirror(struct ending ending);

#endif
