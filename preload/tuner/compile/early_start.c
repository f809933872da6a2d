#include "preload/tuner/compile/early_start.h"

#include "preload/fatbin/find_ptx.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%"

/* A name, or one part of an opcode with its dot, or any other character. Empty at the end. */
struct word {
    const char *start;
    size_t length;
};

static const char *after(const char *text, const char *end)
{
    const char *found = strstr(text, end);
    return found ? found + strlen(end) : text + strlen(text);
}

static struct word next_word(struct word word)
{
    for (const char *at = word.start + word.length;;) {
        at += strspn(at, " \t\r\n");
        if (text_after(at, "//"))
            at = after(at, "\n");
        else if (text_after(at, "/*"))
            at = after(at + 2, "*/");
        else if (*at == '"')
            at = after(at + 1, "\"");
        else if (*at == '.' || strspn(at, NAME_CHARACTERS))
            return (struct word){at, 1 + strspn(at + 1, NAME_CHARACTERS)};
        else
            return (struct word){at, *at != '\0'};
    }
}

static bool is(struct word word, const char *text)
{
    return word.length == strlen(text) && memcmp(word.start, text, word.length) == 0;
}

static bool has_non_coherent_load(const char *ptx, const char *symbol)
{
    bool is_other_kernel = false;
    for (struct word word = {ptx, 0}; (word = next_word(word)).length;) {
        if (is(word, ".entry") || is(word, ".func"))
            is_other_kernel = is(word, ".entry") && !is(next_word(word), symbol);
        else if (!is_other_kernel &&
                 (is(word, ".nc") || is(word, "ldu") || is(word, "tex") || is(word, "tld4")))
            return true;
    }
    return false;
}

bool early_start_is_safe(const struct blob *image, const char *symbol, unsigned cc)
{
    struct found_ptx found;
    struct error error = {0};
    bool is_safe = find_ptx(image, symbol, cc, &found, &error) == 0;
    for (size_t i = 0; is_safe && i < found.text_count; i++)
        is_safe = !has_non_coherent_load(found.texts[i].data, symbol);
    found_ptx_clear(&found);
    error_clear(&error);
    return is_safe;
}
