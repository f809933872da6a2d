/* The times of many candidates, as an inline SVG. */
#ifndef KTUNE_TUNER_REVIEW_CHART_H
#define KTUNE_TUNER_REVIEW_CHART_H

#include "preload/tuner/review/findings.h"

/* A dot for each of the entry's first `timed` candidates, on a logarithmic scale, and a line for
 * the original. It holds no text but numbers. */
void chart_write(FILE *stream, json_object *entry, size_t timed);

#endif
