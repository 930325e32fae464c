/* The files that hold credentials. The sandbox closes them, and reading one is never routine. */
#pragma once

struct secret_file {
	const char *path;     /* absolute, or from the home folder */
	const char *moved_by; /* a variable that names a second place, or NULL */
	const char *below;    /* its path below that place, or NULL for the place itself */
	bool is_list;         /* the variable has several places, between colons */
	bool stays_readable;  /* the sandbox does not close it */
	bool root_only;       /* closed only in a sandbox that root starts */
};

/* Ends with a zeroed row. */
extern const struct secret_file secret_files[];

/* Whether any name along a relative path is one of the table's, or is shaped like a secret's. */
bool secret_files_match_path(const char *path);
/* Whether a pattern could match one: it is safe only if it ends in an ordinary extension. */
bool secret_files_match_pattern(const char *pattern);
