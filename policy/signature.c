#include "policy/signature.h"

#include "policy/base/text.h"

#include <string.h>

static bool size_fits(const struct declared_size *declared, size_t size)
{
    return declared->is_minimum ? size >= declared->bytes : size == declared->bytes;
}

static int refuse(const struct signature *signature, const size_t *sizes, size_t count,
                  size_t culprit, struct error *error)
{
    struct text_builder text = {0};
    text_append_format(&text, "`args` declares parameters of (");
    for (size_t i = 0; i < signature->parameter_count; i++) {
        const struct declared_size *declared = &signature->sizes[i];
        text_append_format(&text, "%s", i ? ", " : "");
        if (declared->bytes)
            text_append_format(&text, "%zu%s", declared->bytes, declared->is_minimum ? "+" : "");
        else
            text_append_format(&text, "any");
    }
    text_append_format(&text, ") bytes, but the kernel's are (");
    for (size_t i = 0; i < count; i++)
        text_append_format(&text, "%s%zu", i ? ", " : "", sizes[i]);
    const struct field *field = signature->fields;
    while (field->parameter < culprit)
        field++;
    text_append_format(&text, "); they differ at '%.*s'", (int)strcspn(field->name, "."),
                       field->name);
    error_clear(error);
    error->message = text_finish(&text);
    return -1;
}

int signature_fit(const struct signature *signature, const size_t *sizes, size_t count,
                  struct error *error)
{
    for (size_t i = 0; i < signature->parameter_count; i++)
        if (i >= count || !size_fits(&signature->sizes[i], sizes[i]))
            return refuse(signature, sizes, count, i, error);
    return 0;
}

const struct field *signature_field_in_word(const struct signature *signature, size_t parameter,
                                            size_t offset)
{
    for (size_t i = 0; i < signature->field_count; i++) {
        const struct field *field = &signature->fields[i];
        if (field->parameter == parameter && field->kind != FIELD_OPAQUE &&
            field->offset < offset + sizeof(uint64_t) && offset < field->offset + field->size)
            return field;
    }
    return NULL;
}

uint64_t field_address(const struct field *field, const struct scope *scope)
{
    uint64_t address;
    memcpy(&address, (const char *)scope->arguments[field->parameter] + field->offset,
           sizeof(address));
    return address;
}

bool field_bytes(const struct field *field, const struct scope *scope, uint64_t *bytes)
{
    int64_t count;
    int64_t product;
    if (!field->buffer.count || !expression_evaluate(field->buffer.count, scope, &count) ||
        count < 0 || __builtin_mul_overflow(count, field->buffer.element_size, &product))
        return false;
    *bytes = (uint64_t)product;
    return true;
}
