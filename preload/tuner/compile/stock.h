/* Compiled candidates, kept in memory for the next key. */
#ifndef KTUNE_TUNER_COMPILE_STOCK_H
#define KTUNE_TUNER_COMPILE_STOCK_H

#include "preload/common/channel.h"

/* Starts as {0}. */
struct stock {
    struct stock_item *items;
    size_t bytes;
};

/* Both make a copy of a build's code. The label stands for all that went into it. */
void stock_put(struct stock *stock, uint64_t label, const struct message *code);
bool stock_get(const struct stock *stock, uint64_t label, struct message *code);

void stock_clear(struct stock *stock);

#endif
