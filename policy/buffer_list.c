#include "policy/buffer_list.h"

/* A null buffer has no bytes, whatever its size says. */
static bool locate(const struct buffer_list *list, struct scope scope, int64_t index,
                   uint64_t *address, uint64_t *bytes)
{
    int64_t value;
    scope.params = &index;
    if (!expression_evaluate(list->address, &scope, &value) || value < 0)
        return false;
    *address = (uint64_t)value;
    *bytes = 0;
    return !value || field_bytes(&list->field, &scope, bytes);
}

static int next_in_list(const struct buffer_list *list, const struct scope *scope,
                        struct listed_buffer *buffer)
{
    int64_t count;
    if (!expression_evaluate(list->count, scope, &count) || count < 0 ||
        count > BUFFER_LIST_MAX_COUNT)
        return -1;
    for (buffer->bytes = 0; buffer->next < count; buffer->next++) {
        uint64_t address;
        uint64_t bytes;
        if (!locate(list, *scope, buffer->next, &address, &bytes))
            return -1;
        if (!buffer->bytes)
            buffer->address = address;
        else if (address != buffer->address + buffer->bytes)
            break;
        buffer->bytes += bytes;
    }
    return buffer->bytes > 0;
}

int buffer_list_next(const struct signature *signature, const struct scope *scope,
                     struct listed_buffer *buffer)
{
    for (; buffer->list < signature->list_count; buffer->list++, buffer->next = 0) {
        int found = next_in_list(&signature->lists[buffer->list], scope, buffer);
        if (found)
            return found;
    }
    return 0;
}
