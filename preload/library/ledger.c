#include "preload/library/ledger.h"

#include "preload/library/registry.h"
#include "preload/library/report.h"
#include "preload/library/runtime.h"
#include "preload/library/winner.h"

#include <errno.h>

#define MAX_BUCKETS 4096

bool ledger_start(struct ledger *ledger, const struct rule *rule)
{
    size_t count = 1;
    while (count < rule->max_keys && count < MAX_BUCKETS)
        count *= 2;
    ledger->rule = rule;
    ledger->mask = count - 1;
    ledger->buckets = calloc(count, sizeof *ledger->buckets);
    return ledger->buckets != NULL;
}

void ledger_clear(struct ledger *ledger)
{
    for (size_t i = 0; ledger->buckets && i <= ledger->mask; i++) {
        for (struct entry *entry = ledger->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            winner_free(entry->winner);
            free(entry);
        }
    }
    free(ledger->buckets);
}

/* The word that differs most often from one key to the next. */
static size_t most_varying_word(const struct ledger *ledger, const struct key *key)
{
    size_t best = 0;
    size_t most = 0;
    for (size_t word = 0; word < key->count; word++) {
        size_t changes = 0;
        int64_t last = key->words[word];
        for (size_t i = 0; i <= ledger->mask; i++) {
            for (const struct entry *entry = ledger->buckets[i]; entry; entry = entry->next) {
                changes += entry->words[word] != last;
                last = entry->words[word];
            }
        }
        if (changes > most) {
            most = changes;
            best = word;
        }
    }
    return best;
}

bool ledger_cache_key(const struct site *site, const struct rule *rule, const char *text,
                      struct cache_key *key)
{
    *key = (struct cache_key){.gpu = site->context->description,
                              .rule = rule,
                              .symbol = site->kernel->symbol,
                              .code = module_code(site->kernel->module),
                              .key = text};
    return text && key->code && runtime_sources(rule, &key->sources);
}

static void note_full(const struct ledger *ledger, const char *text, const char *reason)
{
    const struct site *site = ledger->site;
    struct visit visit;
    struct cache_key key;
    if (!site || options_get()->mode == MODE_APPLY || !context_visit(&visit, site->handle))
        return;
    if (ledger_cache_key(site, ledger->rule, text, &key))
        cache_note_decline(&key, reason);
    context_leave(&visit);
}

static void report_full(const struct ledger *ledger, const struct key *key)
{
    const struct rule *rule = ledger->rule;
    char *text = key_text(rule, key->words);
    char *reason =
        text_format("`max_keys` (%u) is reached, as `%s` keeps changing, so further keys "
                    "run the original; give a coarser `key`, as with bucket()",
                    rule->max_keys, key_word_name(rule, most_varying_word(ledger, key)));
    if (text && reason) {
        report_declined(rule, text, reason, log_warn_once(rule, "max_keys"));
        note_full(ledger, text, reason);
    }
    free(reason);
    free(text);
}

static struct entry *insert(struct ledger *ledger, const struct key *key)
{
    size_t size = key->count * sizeof *key->words;
    struct entry *entry = calloc(1, sizeof *entry + size);
    if (!entry)
        return NULL;
    memcpy(entry->words, key->words, size);
    _Atomic(struct entry *) *bucket = &ledger->buckets[ledger_bucket(ledger, key)];
    entry->ledger = ledger;
    entry->next = *bucket;
    *bucket = entry;
    ledger->count++;
    return entry;
}

struct entry *ledger_add(struct ledger *ledger, const struct key *key)
{
    if (atomic_load_explicit(&ledger->full, memory_order_relaxed))
        return NULL;
    int saved_errno = errno;
    registry_lock();
    struct entry *entry = ledger_find(ledger, key);
    bool is_past = !entry && ledger->count >= ledger->rule->max_keys;
    if (!entry && !is_past)
        entry = insert(ledger, key);
    registry_unlock();
    if (is_past && !atomic_exchange(&ledger->full, true))
        report_full(ledger, key);
    errno = saved_errno;
    return entry;
}
