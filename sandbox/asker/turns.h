/*
 * The turns of a run, each of which has rejection windows of its own. An agent that the command
 * starts has a turn for all that it and its descendants do; the rest belongs to the run's own. A
 * turn goes by the process id of that launch, and any other id means the run's own. Safe from any
 * thread.
 */
#pragma once

#include "policy/verdict.h"

/* An unattended turn ends after so many refusals in a row, and a run after so many such turns. */
enum { TURN_MAX_REFUSALS_IN_A_ROW = 20, TURNS_MAX_STOPPED_IN_A_ROW = 3 };
enum { TURN_MAX_UNTOLD_BYTES = 8192 };

struct turn {
	pid_t launch;      /* the agent's process; 0 in the run's own */
	const char *agent; /* or NULL */
	bool attended;     /* the user can speak again, so refusals end nothing */

	unsigned number;
	bool used;        /* by a hook or a review, as that of `claude --version` is not */
	bool interrupted; /* by a rejection window */
	unsigned refused_in_a_row;
	const char *stopped_by; /* why refusals ended it, or NULL */
	struct buf untold;      /* advice on refusals, for the agent; not valid in a copy */
	size_t untold_beyond;   /* how many found no room there */
	struct turn *next;
};

struct turns {
	pthread_mutex_t lock;
	struct turn own; /* heads the list */
	unsigned last_number;
	struct strlist names;         /* of the agents, so that a copy of a turn outlives it */
	atomic_uint stopped_in_a_row; /* launches */
};

void turns_init(struct turns *turns, const char *agent, bool attended);
void turns_add(struct turns *turns, pid_t launch, const char *agent, bool attended);
void turns_remove(struct turns *turns, pid_t launch);
/* Returns a copy. */
struct turn turns_find(struct turns *turns, pid_t launch);
/* The user has spoken: the turns that are attended start afresh. */
void turns_restart(struct turns *turns);
/*
 * Counts a verdict in the turn of that number. If it ends a launch, returns why; otherwise NULL. If
 * it ends the run, own.stopped_by says why from then on.
 */
const char *turns_count(struct turns *turns, unsigned number, const struct verdict *verdict);
/* Keeps advice for the agent, until it is taken, a paragraph for each refusal. */
void turns_add_untold(struct turns *turns, pid_t launch, const char *what,
		      const struct verdict *verdict);
void turns_take_untold(struct turns *turns, pid_t launch, struct buf *out);
