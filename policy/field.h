/* Checks a JSON object against a table of its fields. An error names the one at fault. */
#pragma once

enum { FIELD_NAME_MAX_BYTES = 256, FIELD_PATH_MAX_BYTES = 8192 };

enum field_type {
	FIELD_TEXT,
	FIELD_NAME,    /* a short string that is not empty and has no control character */
	FIELD_PATH,    /* an absolute path */
	FIELD_PATHS,   /* an array of them */
	FIELD_TEXTS,   /* an array of strings */
	FIELD_COMMAND, /* a string, or an array of one string or more */
	FIELD_PORT,
	FIELD_FLAG,
	FIELD_OBJECT,
	FIELD_ARRAY,
	FIELD_ANY,
};

struct field {
	const char *key;
	enum field_type type;
	bool required;
};

/*
 * fields ends with a zeroed row. An unknown key is an error, since a misspelt one would otherwise
 * be judged as if absent. An optional field that is null is removed. Errors name prefix + key.
 */
MUST_CHECK int field_check_all(json_t *object, const char *prefix, const struct field *fields,
			       struct error *err);
/* The index of the string at key among names; fallback if it is absent; -1 with the choices. */
MUST_CHECK int field_choose(const json_t *object, const char *prefix, const char *key,
			    const char *const *names, size_t count, int fallback,
			    struct error *err);
