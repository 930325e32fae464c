/*
 * Hides secrets before a text reaches a model, the store, a log or a webhook. Each becomes
 * MASK_TEXT. No byte that means something to a shell is ever hidden, not even inside quotes,
 * so a masked command has the structure of the original. Linear; safe from any thread.
 */
#pragma once

#define MASK_TEXT "%masked%"

/* Appends the bytes, masked. Returns whether anything was hidden. */
bool mask_text(struct buf *out, const char *bytes, size_t len);
/* The same for a text that is never run, in which & is no operator. */
bool mask_data(struct buf *out, const char *bytes, size_t len);
/* text_copy() of the masked text, cut last: half a secret looks like none. field may be text. */
void mask_copy(char *field, size_t size, const char *text);
/*
 * A new reference to value with every string masked, also by what its key or the word before it
 * in an array says. What holds no secret is shared with value, not copied. NULL gives NULL.
 */
MUST_CHECK json_t *mask_json(const json_t *value);
/* Whether an environment variable looks like a secret, by its name or by its value. */
bool mask_is_secret_variable(const char *name, const char *value);
