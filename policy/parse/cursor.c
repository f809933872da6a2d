#include "policy/parse/cursor.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"

#include <stdio.h>
#include <string.h>

void cursor_skip(struct cursor *cursor, size_t length)
{
    cursor->at = chars_skip_spaces(cursor->at + length);
}

bool cursor_take(struct cursor *cursor, const char *token)
{
    const char *rest = text_after(cursor->at, token);
    if (!rest || (chars_is_word(*token) && chars_is_word(*rest)))
        return false;
    cursor->at = chars_skip_spaces(rest);
    return true;
}

int cursor_expect(struct cursor *cursor, const char *token)
{
    if (cursor_take(cursor, token))
        return 0;
    char quoted[16];
    snprintf(quoted, sizeof(quoted), "'%s'", token);
    return cursor_expected(cursor, quoted);
}

void cursor_report_expected(const struct cursor *cursor, const char *what)
{
    const char *at = cursor->at;
    size_t length = chars_is_word(*at) ? chars_word_length(at) : *at != '\0';
    while (length && ((unsigned char)at[length] & 0xc0) == 0x80)
        length++;
    struct mention mention;
    if (*at == '$' && chars_find_mention(at, false, &mention) && mention.start == at)
        node_report(cursor->reader, cursor->node, at,
                    "'%.*s' is not a name in the rule's `for`, nor a definition; in an expression, "
                    "write a param without $",
                    (int)(mention.end - at), at);
    else if (length)
        node_report(cursor->reader, cursor->node, at, "expected %s, not '%.*s'", what, (int)length,
                    at);
    else
        node_report(cursor->reader, cursor->node, at, "expected %s at the end of '%s'", what,
                    cursor->node->text);
}
