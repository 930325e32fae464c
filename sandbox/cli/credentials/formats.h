/*
 * Reads the settings files of other tools as JSON objects whose leaves are strings. Each takes what
 * it understands and passes over the rest, since the tool itself reports a broken file.
 */
#pragma once

enum { FORMATS_MAX_DEPTH = 16 };

/* "key = value" or "key value", either of them in quotes. A [section] is an object. */
MUST_CHECK json_t *formats_read_ini(const char *text);
/* YAML's block mappings. */
MUST_CHECK json_t *formats_read_yaml(const char *text);
MUST_CHECK json_t *formats_read_toml(const char *text);
/* Each name has an array of its elements, which are strings if they hold no others. */
MUST_CHECK json_t *formats_read_xml(const char *text);
/* "machines" is an array of objects with "machine" and "password". */
MUST_CHECK json_t *formats_read_netrc(const char *text);
