/* The files that hold credentials. The sandbox closes them, and reading one is never routine. */
#pragma once

struct secret_file {
	const char *path;     /* absolute, or from the home folder; a * is matched at launch */
	const char *moved_by; /* a variable that names a second place, or NULL */
	const char *below;    /* its path below that place, or NULL for the place itself */
	bool is_list;         /* the variable has several places, between colons */
	bool has_type;        /* the variable's place may follow a type, as in FILE:/tmp/x */
	bool has_settings;    /* not closed, but shown as a copy with decoys */
	bool root_only;       /* closed only in a sandbox that root starts */
};

/* Ends with a zeroed row. */
extern const struct secret_file secret_files[];

/* Where its variable puts a file that has one place, for the caller to free; or NULL. */
MUST_CHECK char *secret_file_find_moved(const struct secret_file *file);
/* Whether a dotfile of this name is a record of what was typed, where a password has no mark. */
bool secret_files_is_history(const char *name);
/* Whether any name along a relative path is one of the table's, or is shaped like a secret's. */
bool secret_files_match_path(const char *path);
/* Whether a file is itself a store of secrets, and no template, nor code in a folder so named. */
bool secret_files_holds_secrets(const char *path);
/* Whether a pattern could match one: it is safe only if it ends in an ordinary extension. */
bool secret_files_match_pattern(const char *pattern);
