#include "preload/fatbin/ptx_outline.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define MOST_DIGITS 4

/* Skips comments too. */
static const char *skip_spaces(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n");
        if (text_after(text, "//")) {
            text += strcspn(text, "\n");
        } else if (text_after(text, "/*")) {
            const char *end = strstr(text + 2, "*/");
            text = end ? end + 2 : text + strlen(text);
        } else {
            return text;
        }
    }
}

/* The architecture may stand among words such as `debug`. */
static const char *find_architecture(const char *list)
{
    for (;;) {
        list = skip_spaces(list);
        const char *number = text_after(list, text_after(list, "sm_") ? "sm_" : "compute_");
        if (number)
            return number;
        list = skip_spaces(list + chars_word_length(list));
        if (*list++ != ',')
            return NULL;
    }
}

bool ptx_outline_target(const char *text, struct target *target)
{
    const char *version = text_after(skip_spaces(text), ".version");
    if (!version)
        return false;
    version = skip_spaces(version);
    const char *list = text_after(skip_spaces(version + strspn(version, DIGITS ".")), ".target");
    const char *number = list ? find_architecture(list) : NULL;
    size_t length = number ? strspn(number, DIGITS) : 0;
    if (!length || length > MOST_DIGITS)
        return false;
    char suffix = number[length];
    target->architecture = (unsigned)strtoul(number, NULL, 10);
    target->kind = suffix == 'a' ? TARGET_EXACT : suffix == 'f' ? TARGET_FAMILY : TARGET_PLAIN;
    return true;
}

bool ptx_outline_defines(const char *text, const char *symbol)
{
    while ((text = strstr(text, ".entry"))) {
        text = skip_spaces(text + strlen(".entry"));
        const char *rest = text_after(text, symbol);
        if (!rest || chars_is_word(*rest) || *rest == '$')
            continue;
        text = skip_spaces(rest);
        if (*text == '(') {
            text += strcspn(text, ")");
            text = skip_spaces(text + (*text == ')'));
        }
        if (*text && *text != ';')
            return true;
    }
    return false;
}
