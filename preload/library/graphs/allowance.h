/* The host's time that each kind of work on graphs may take. The costs are estimates from the
 * number of nodes, since a driver call's time also includes its waits for the GPU. */
#ifndef KTUNE_LIBRARY_GRAPHS_ALLOWANCE_H
#define KTUNE_LIBRARY_GRAPHS_ALLOWANCE_H

#include <stdbool.h>
#include <stddef.h>

enum expense {
    EXPENSE_COPY,
    EXPENSE_SUBSTITUTE,
    EXPENSE_TIMED_REPLAY,
    EXPENSE_RETIMED_REPLAY, /* All of its nodes have a time already. */
    EXPENSE_UPDATE,         /* Of one node. Only those of a child graph are counted. */
};

bool allowance_covers(enum expense expense, size_t node_count);

/* A copy or a substitute is paid for when the application makes it useless. One that stays is no
 * repeated cost. */
void allowance_pay(enum expense expense, size_t node_count);
void allowance_add_saving(double us);

/* The GPU time of nodes that a tuning may yet make faster. */
void allowance_add_undecided(double us);

#endif
