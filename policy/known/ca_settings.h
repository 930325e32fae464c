/* Where programs are told which certificate authorities to trust. Each table ends with a zeroed
 * row. */
#pragma once

enum ca_use {
	CA_FOLDERS, /* a list of them; it is left as it is inside */
	CA_ALL,     /* a file that replaces the system's */
	CA_ADDED,   /* a file of more */
};

struct ca_variable {
	const char *name;
	enum ca_use use;
};

struct ca_setting {
	const char *file;
	const char *keys; /* between spaces */
};

extern const char *const ca_system_files[]; /* a system has one of them */
extern const struct ca_variable ca_variables[];
extern const struct ca_setting ca_settings[];
/* Files that come with a clone, and that the sandbox can write. */
extern const struct ca_setting ca_project_settings[];
