/*
 * Writes the log of one run's journal, and the files that it keeps. docs/journal.md has the
 * format. Each record is one write(), so a killed run leaves whole ones. The caller locks.
 */
#pragma once

#include "policy/journal/file_state.h"

struct journal_log {
	char *path;   /* of the folder of kept files; with ".log", of the log */
	int fd;       /* locked while the run lives; -1 if it could not be made */
	int folder;   /* made at first need, and -1 until then */
	int64_t room; /* for more records, in bytes */
	int error;    /* the errno of the first record that could not be written, or 0 */
};

/* On failure the log is still usable, and fails each record. */
MUST_CHECK int journal_log_init(struct journal_log *log, const char *id, struct error *err);
void journal_log_release(struct journal_log *log);
/* format gives the kind and the numbers. Either text may be NULL. Fails with errno. */
PRINTF_LIKE(4, 5)
int journal_log_add(struct journal_log *log, const char *first, const char *second,
		    const char *format, ...);
/* A `before` or `after` record. folder and name lead to the path, for a link's text. */
int journal_log_add_state(struct journal_log *log, const char *kind, size_t step,
			  const struct file_state *state, const char *path, int folder,
			  const char *name);

/* The folder of kept files, or -1 with errno. */
int journal_log_folder(struct journal_log *log);
/*
 * These two make the kept file of that number in that folder, and need no lock. They fail, with
 * errno, unless the file is the one that the state describes. A copy replaces a link.
 */
MUST_CHECK int journal_link_file(int kept, size_t number, const char *host_path,
				 const struct file_state *state);
MUST_CHECK int journal_copy_file(int kept, size_t number, int folder, const char *name,
				 const struct file_state *state);
