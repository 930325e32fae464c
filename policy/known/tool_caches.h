/* Where package managers and build tools keep their caches. */
#pragma once

struct tool_cache {
	const char *path;     /* from the home folder */
	const char *variable; /* moves it; NULL if no variable does */
};

/* Ends with a zeroed row. */
extern const struct tool_cache tool_caches[];
