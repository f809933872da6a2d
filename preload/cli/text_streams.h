/* Standard output and standard error for commands, which print what compilers, kernels, files and
 * users have named. */
#ifndef KTUNE_CLI_TEXT_STREAMS_H
#define KTUNE_CLI_TEXT_STREAMS_H

/* From here on, all that is printed to stdout and stderr passes through chars_print, so that it
 * cannot steer a terminal. The two then have no fileno. What an application writes is untouched. */
int text_streams_install(void);

#endif
