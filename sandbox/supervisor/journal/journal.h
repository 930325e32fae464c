/*
 * The journal of one run. Before the first change to a path in each step it notes what is there,
 * and before the first that would destroy a file's content it keeps that. It is told of calls that
 * may yet fail, so it records states, and never operations. Safe from any thread.
 */
#pragma once

#include "sandbox/supervisor/journal/journal_log.h"

struct inspector_client;
struct journal;
struct launch;
struct trapped_call;

/* Has a sandbox tell the log when it has died with its supervisor. journal may be NULL. */
void journal_arm_launch(const struct journal *journal, struct launch *launch);
/* Lets it ask which of the run's own files git ignores, and so need no keeping. */
void journal_set_inspector(struct journal *journal, struct inspector_client *inspector);
const struct journal_log *journal_get_log(const struct journal *journal);

/*
 * Begins the next step unless *number is set already, and then sets it. Steps count from 1. label
 * holds no secret. unmasked, which may be NULL, takes its place at the end.
 */
void journal_add_step(struct journal *journal, _Atomic size_t *number, const char *label,
		      const char *unmasked);
bool journal_is_latest_step(struct journal *journal, size_t number);
void journal_add_prompt(struct journal *journal, const char *unmasked);
/* A record of this kind that holds the text of a JSON object. step may be 0. */
void journal_add_note(struct journal *journal, const char *kind, size_t step, const char *object);

enum harm {
	HARM_NONE, /* the content stays: a new name, a move, a mode, or bytes added at the end */
	HARM_OVERWRITE, /* it is changed in place */
	HARM_REMOVAL,   /* it loses this name */
};

/* What is about to happen to one path. */
struct journal_change {
	const char *path; /* absolute, with no link on the way */
	int folder;       /* holds its last part, as whoever makes the change sees it */
	enum harm harm;
	size_t step;
	const struct trapped_call *call; /* NULL if the change is this process's own */
};

enum keeping {
	KEEPING_FAILED,    /* the change would be irreversible; *why says why */
	KEEPING_FULL,      /* the same, and so would most others be */
	KEEPING_MUST_WAIT, /* only without may_wait */
	KEEPING_DONE,
};

MUST_CHECK enum keeping journal_keep(struct journal *journal, const struct journal_change *change,
				     bool may_wait, struct error *why);
/* A change goes on at a path that is too long to be named. lost stands for it, or is NULL. */
void journal_note_gap(struct journal *journal, const char *lost, const char *why);
/* A review was told that the step would lose what is at and below these paths, and allowed it. */
void journal_allow_loss(struct journal *journal, size_t step, const struct strlist *paths);
bool journal_is_loss_allowed(struct journal *journal, const struct journal_change *change);
/* The change goes on although it could not be kept. */
void journal_note_loss(struct journal *journal, const struct journal_change *change,
		       const char *why);
/* A folder is about to move: notes each path below it, and the one that it will have. */
void journal_note_move(struct journal *journal, const struct journal_change *from, const char *to);
