/* Lines for people, on standard error or in KTUNE_LOG_FILE. */
#ifndef KTUNE_COMMON_LOG_H
#define KTUNE_COMMON_LOG_H

#include "preload/common/options.h"

bool log_enabled(enum log_level level);
void log_line(enum log_level level, const char *format, ...) PRINTF_LIKE(2);

/* LOG_WARN the first time that this topic comes up for this subject, and LOG_DEBUG from then on.
 * The subject is an address that is only compared, and may be null. */
enum log_level log_warn_once(const void *subject, const char *topic);

#endif
