/*
 * Reads the journals of runs, live ones too; docs/journal.md has the format. Texts are borrowed
 * from the run, and were written by an agent: escape them. Safe from any thread, one to a run.
 */
#pragma once

#include "policy/journal/file_state.h"

enum {
	PAST_RUN_MAX_BYTES = 1 << 30,      /* of a log */
	PAST_RUN_HEAD_MAX_BYTES = 8 << 20, /* of its first two records */
};

enum past_run_state {
	PAST_RUN_LIVE,
	PAST_RUN_KILLED,  /* all of it at once, so it may have worked a moment past ended_ns */
	PAST_RUN_STOPPED, /* its supervisor was killed */
	PAST_RUN_ENDED,
};

enum note_kind { NOTE_BEFORE, NOTE_AFTER, NOTE_KEPT, NOTE_LOST, NOTE_RESTORES };

/* A record about a path. They are in one array, so pointers to them compare by time. */
struct path_note {
	enum note_kind kind;
	const char *path;
	const char *text;        /* a link's, or why the content was lost */
	struct file_state state; /* of `kept` and `lost`, only the device and the inode */
	int64_t number; /* the step, the kept file, or the time that a restored file gets */

	/* The rest is for `before` and `after`. */
	struct path_note *previous, *next; /* of this path */
	struct path_note *content;         /* the next `kept` or `lost` for this inode */
	/* Of an `after`: itself, or a later note of the same file under another of its names. */
	const struct path_note *latest;
	/* The last `before` so far, of this inode or else this one, that shows another's change. */
	const struct path_note *foreign;
};

struct past_step {
	int64_t started_ms;
	const char *label;
	const char *prompt; /* what the user last said just before it, or NULL */
	size_t first_note;
};

struct past_verdict {
	size_t step;    /* or 0 */
	json_t *fields; /* an object */
};

struct past_run {
	char *path;     /* of the folder of kept files; with ".log", of the log */
	const char *id; /* the `run` in the audit */
	char *folder;
	json_t *description; /* command, and perhaps agent, goal and undoes */
	const char *undoes;  /* the id of the run that this one undid; NULL unless it is an undo */
	const char *expired; /* why, once only this first group is left of it; or NULL */
	int64_t started_ms;
	int64_t ended_ns;  /* the log's time of change, if it has no end */
	int64_t max_bytes; /* below 0 if it kept nothing */
	enum past_run_state state;
	int status;    /* with PAST_RUN_ENDED */
	bool has_gaps; /* some record could not be written */

	/* The rest is empty until past_run_read(). */
	struct buf log;
	struct past_step *steps; /* step N is steps[N - 1] */
	struct past_verdict *verdicts;
	struct path_note *notes;
	size_t step_count, verdict_count, note_count;
	struct map closed;      /* the paths that hold, or held, what was closed to the sandbox */
	struct map digests;     /* by path, of the content that the run left there */
	struct strlist unnamed; /* what stands for each loss at a path that was too long */
};

/* The logs' paths without ".log", newest first. It opens none. No folder of runs is no error. */
MUST_CHECK int past_run_list(struct strlist *paths, struct error *err);
/* Reads only both ends of the log. A newer version is an error with code ENOTSUP. */
MUST_CHECK struct past_run *past_run_new(const char *path, struct error *err);
/*
 * The run whose id starts so. If id is NULL, the latest that is no undo and of which
 * past_run_is_here(). If there is none the code is ENOENT. Not yet read.
 */
MUST_CHECK struct past_run *past_run_find(const char *id, const char *cwd, struct error *err);
/* Whether cwd is the run's folder; below it, with no repository in between; or above it in one. */
bool past_run_is_here(const struct past_run *run, const char *cwd);
/* The top of the run's repository, or else its folder. The caller frees it. */
MUST_CHECK char *past_run_find_top(const struct past_run *run);
/* Reads the whole log, once, in linear time. Fails, saying why, if the run has expired. */
MUST_CHECK int past_run_read(struct past_run *run, struct error *err);
/* The same for bytes that are in run->log already. */
MUST_CHECK int past_run_parse(struct past_run *run, struct error *err);
void past_run_free(struct past_run *run);
