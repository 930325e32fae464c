/* What environment variables mean to programs, going by their names. */
#pragma once

enum variable_kind {
	VARIABLE_CODE,    /* it can change what runs, or where that connects */
	VARIABLE_PLACE,   /* a usual name for a script's own variable, but a program may obey it */
	VARIABLE_SCRATCH, /* a folder for caches or temporary files */
	VARIABLE_VIEWER,  /* a pager or an editor */
	VARIABLE_DATA,
	VARIABLE_DISPLAY,
	VARIABLE_OTHER,
};

enum variable_kind variable_kind(const char *text, size_t len);
/* Whether it is a lower-case name that is seldom exported, and means nothing to a shell. */
bool variable_is_private(const char *text, size_t len);
/* Whether a viewer with this value does nothing of its own. */
bool variable_is_idle_viewer(const char *value);
/* Whether NAME=value, found in a process's environment, is of a kind that changes what runs. */
bool variable_changes_what_runs(const char *variable);
