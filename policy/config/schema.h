/* What a settings file may hold, and where in a struct each value goes. */
#pragma once

#define KEY_URL_WANTED "must be a URL that starts with https:// or http://"

enum key_type {
	KEY_IGNORED, /* Codex's own, listed because it is spelled much like one of ours */
	KEY_TEXT,
	KEY_URL,
	KEY_PATH,  /* made absolute */
	KEY_STORE, /* a path, or a database's URL */
	KEY_FLAG,
	KEY_NUMBER,
	KEY_CHOICE, /* one of choices; with members, a table will do too */
	KEY_LIST,   /* each item is checked by the first of members */
	KEY_TABLE,
};

struct schema_key {
	const char *name; /* "*" stands for any */
	enum key_type type;
	/* One more than the offset of the member that schema_fill() sets; 0 for none. */
	size_t at;
	const struct schema_key *members; /* ends with a zeroed row */
	const char *const *choices;
	size_t choice_count;
	const char *const *retired; /* a choice that is gone, and what to write instead */
	int64_t min, max;
	bool noted; /* its place is kept in origins, for an error that only the merge can show */
	bool required;
	bool shared; /* Codex has a flag or a table of this name, which is ignored */
	bool closed; /* a table that Codex does not have, so an unknown key is an error */
	bool own;   /* a table that is not Codex's, so a key of the file's top is misplaced in it */
	bool lines; /* the table gets a "line" */
	const char *shorthand; /* what is given in place of the table is this member of it */
	/* A last look at the checked value, and at its name. */
	int (*check)(const char *name, const json_t *value, struct error *err);
};

/* One file, or one flag, while it is checked. */
struct schema_source {
	const char *name;
	bool is_file;
	const char *folder; /* where relative paths start */
	json_t *origins;    /* gets "dotted.key" -> "file:line", or the flag */
};

/*
 * Checks a node of policy/config/toml.h, and returns plain JSON of the keys that the table has.
 * The error names the place, the key and the likely fix.
 */
MUST_CHECK json_t *schema_check(const struct schema_key *table, const json_t *node,
				const struct schema_source *source, struct error *err);
/* Sets the members of target from checked JSON, whose strings they borrow. Lists are added to. */
void schema_fill(const struct schema_key *keys, const json_t *object, void *target);
bool key_is_url(const char *text);

/* schema.c has every key that approvd reads. */
extern const struct schema_key schema_config;       /* fills a struct config */
extern const struct schema_key schema_provider[];   /* fills a struct config_provider */
extern const struct schema_key schema_requirements; /* fills nothing */

/* By enum path_access. */
extern const char *const schema_access_names[3];
