/* JSON documents: the one place that reads and writes them, with jansson's safe options. */
#pragma once

#include "policy/base/buf.h"
#include "policy/base/hash.h"
#include "policy/base/strlist.h"

#include <jansson.h>

enum { JSONX_MAX_DEPTH = 64, JSONX_MAX_VALUES = 200000 };

/* Makes jansson abort when memory runs out, rather than drop a key. The first call of main(). */
void jsonx_init(void);

/*
 * Parses an object or array. A duplicate key, or nesting or values past the limits, is an error.
 * A leading BOM is skipped. NUL, ill-formed UTF-8 and lone surrogates within strings are spelled
 * out as text, so no string holds a NUL and broken tool output does not fail the document.
 */
MUST_CHECK json_t *jsonx_parse(const char *bytes, size_t len, struct error *err);
/* For what one of approvd's own processes wrote: the same limits, and nothing is mended. */
MUST_CHECK json_t *jsonx_parse_strict(const char *bytes, size_t len);
/* Appends compact JSON. */
void jsonx_dump(struct buf *out, const json_t *value);
/* The same with sorted keys, so that equal values give equal bytes. */
void jsonx_dump_sorted(struct buf *out, const json_t *value);
/* Writes one line of JSON with terminal controls and bidi marks escaped. */
void jsonx_print(FILE *stream, const json_t *value);
/* Takes value, and prints it so on stdout. */
void jsonx_output(json_t *value);
/* Appends text as a JSON string, which is a TOML one too. */
void jsonx_quote(struct buf *out, const char *text);
/* Appends an array of strings as the words of a shell command. */
void jsonx_quote_shell(struct buf *out, const json_t *words);
/* Adds the sorted dump of value, which may be NULL, as one field. */
void jsonx_hash(struct hash *hash, const json_t *value);

/* New values from any bytes, repaired as text_repair() does. Never NULL. */
MUST_CHECK json_t *jsonx_bytes(const char *bytes, size_t len);
MUST_CHECK json_t *jsonx_text(const char *text);
/* An array from a NULL-terminated one, which may itself be NULL. */
MUST_CHECK json_t *jsonx_texts(char *const *texts);

/* The string at key, borrowed; NULL when object is NULL or holds no string there. */
const char *jsonx_get_text(const json_t *object, const char *key);
/* The integer at key, or 0. */
int64_t jsonx_get_int(const json_t *object, const char *key);
/* Whether key holds true. */
bool jsonx_get_flag(const json_t *object, const char *key);
/* object[table][key], or NULL. */
json_t *jsonx_get_in(const json_t *object, const char *table, const char *key);
/* The object at key, which is made if it is missing; NULL if something else is there. */
json_t *jsonx_table(json_t *object, const char *key);
/* Whether an array holds this string. */
bool jsonx_has_text(const json_t *array, const char *text);
/* Adds each string of an array to list. */
void jsonx_add_texts(struct strlist *list, const json_t *array);
/* Sets key to jsonx_text(text). Does nothing when text is NULL. */
void jsonx_set_text(json_t *object, const char *key, const char *text);
void jsonx_set_int(json_t *object, const char *key, int64_t value);
