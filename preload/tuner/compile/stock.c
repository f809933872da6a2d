#include "preload/tuner/compile/stock.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* A stock that has grown to this starts again. */
#define MAX_BYTES ((size_t)256 << 20)

struct stock_item {
    uint64_t label;
    struct message code;
    UT_hash_handle hh;
};

static bool copy(struct message *to, const struct message *from)
{
    *to = MESSAGE_EMPTY;
    if (blob_fill(&to->blob, from->blob.data, from->blob.size) < 0)
        return false;
    to->record = json_object_get(from->record);
    return true;
}

static struct stock_item *find(const struct stock *stock, uint64_t label)
{
    struct stock_item *item;
    HASH_FIND(hh, stock->items, &label, sizeof label, item);
    return item;
}

void stock_put(struct stock *stock, uint64_t label, const struct message *code)
{
    if (stock->bytes > MAX_BYTES)
        stock_clear(stock);
    struct stock_item *item = find(stock, label) ? NULL : calloc(1, sizeof *item);
    if (!item)
        return;
    item->label = label;
    if (copy(&item->code, code))
        HASH_ADD(hh, stock->items, label, sizeof label, item);
    if (item->hh.tbl) {
        stock->bytes += sizeof *item + code->blob.size;
    } else {
        message_clear(&item->code);
        free(item);
    }
}

bool stock_get(const struct stock *stock, uint64_t label, struct message *code)
{
    const struct stock_item *item = find(stock, label);
    return item && copy(code, &item->code);
}

void stock_clear(struct stock *stock)
{
    struct stock_item *item = stock->items;
    HASH_CLEAR(hh, stock->items);
    for (struct stock_item *next; item; item = next) {
        next = item->hh.next;
        message_clear(&item->code);
        free(item);
    }
    stock->bytes = 0;
}
