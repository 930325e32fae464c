/*
 * What is known of each dotfile and dot folder, as of its time of change. It is kept in approvd's
 * state folder, holds no secret, and serves every plan. For one thread at a time.
 */
#pragma once

#include "policy/base/arena.h"
#include "sandbox/plan/dotfile.h"

enum {
	DOTFILE_MAX_COUNT = 50000,
	DOTFILE_MAX_DEPTH = 4,        /* parts of a path below the home folder */
	DOTFILE_CONFIG_MAX_DEPTH = 8, /* the same for ~/.config */
};

enum dotfile_state {
	DOTFILE_UNKNOWN, /* missing, or not looked at */
	DOTFILE_PLAIN,
	DOTFILE_LISTED, /* a folder, whose entries have rows */
	DOTFILE_COPIED,
	/* These are to be closed. */
	DOTFILE_HISTORY,
	DOTFILE_TOO_LARGE,
	DOTFILE_TOO_MANY,
	DOTFILE_TOO_DEEP,
	DOTFILE_UNREADABLE,
	DOTFILE_NO_COPY,
};

struct dotfile_row {
	const char *path;     /* absolute, or from the home folder; links are not resolved */
	const char *copy;     /* of DOTFILE_COPIED; else "" */
	atomic_bool *checked; /* or NULL; see dotfile_index_check_ahead() */
	struct dotfile_facts {
		uint64_t stamp; /* of what the path leads to; 0 has it read again */
		uint8_t state;
		uint8_t levels; /* that may lie below it */
		bool in_config; /* all here is settings, so what cannot be read is closed */
		bool is_root;   /* stays while it is missing */
		bool is_link;
		bool has_logins;
	} facts;
};

struct dotfile_index {
	char *home; /* resolved */
	int home_fd;
	struct dotfile_row *rows; /* a folder comes before its entries */
	size_t count;
	size_t capacity;
	bool changed;
	struct dotfile_reader reader;
	const struct dotfile_scanner *scanner; /* during a refresh */
	struct buf stored;
	struct arena texts;
	atomic_bool *checks; /* shared with the checker; or NULL */
	size_t check_count;
	pid_t checker;
	/* Set by the owner: whether there is no need to read a resolved path, or below it. */
	bool (*skips)(void *arg, const char *path);
	void *arg;
};

/* Loads what an earlier run knew, if that still counts. */
void dotfile_index_init(struct dotfile_index *index, const char *home);
void dotfile_index_release(struct dotfile_index *index);
/*
 * In a large index, has a child process mark the unchanged rows from the last one back, on another
 * core. The next refresh of all skips those, and never waits for it. Does nothing once there are
 * threads.
 */
void dotfile_index_check_ahead(struct dotfile_index *index);
/* Reads again what has changed: all, or only what is known to need a copy or closing. */
void dotfile_index_refresh(struct dotfile_index *index, bool all,
			   const struct dotfile_scanner *scanner);
/* If it has changed. A failure only costs the next run time. */
void dotfile_index_save(struct dotfile_index *index);
/* Differs after any change to the file. Never 0. */
uint64_t dotfile_stamp(const struct stat *status);
