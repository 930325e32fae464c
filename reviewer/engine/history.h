/*
 * The thread as the model reads it, within a budget. The user's words are trimmed last. Each entry
 * is one line of JSON, so no text can pose as another role. Older evidence is dropped in steps, so
 * that most reviews repeat the lines of the one before and a provider can cache them. No I/O.
 */
#pragma once

#include "policy/base/doc.h"

/* stored has "seq" numbers and may have gaps; context follows it. Either may be NULL. */
void history_write(struct buf *out, const json_t *stored, const json_t *context, size_t max_bytes);
/* A new reference to a JSON string, or to its two ends around a mark. max_bytes is at least 64. */
MUST_CHECK json_t *history_shorten(const json_t *text, size_t max_bytes);
/* Shortens a checked entry's text, in place, to what a history could show of it and a margin. */
void history_shorten_entry(json_t *entry);
/* Appends a value as one line of JSON in which nothing is invisible or looks like a line break. */
void history_add_json(struct buf *out, const json_t *value);
