/*
 * Guards the control files that no mount holds: those that do not exist, and those that are found
 * by asking git: at the first write below a repository, or when the search that the run's first
 * write begins comes to it. Safe from any thread. The functions that the broker calls accept a NULL
 * guard.
 */
#pragma once

#include "policy/base/worker.h"
#include "sandbox/inspector/inspector_protocol.h"
#include "sandbox/supervisor/broker/call.h"
#include "sandbox/supervisor/broker/call_target.h"

struct inspector_client;

/* What the run has tried on one guarded path. Times are by clock_wall_ms(). */
struct control_attempt {
	const char *path;
	bool granted;
	pid_t thread; /* the last that was refused, if its process has others */
	int64_t refused_ms;
	int64_t passed_ms; /* when that thread was then let make a name, while this was missing */
};

struct control_guard {
	const struct plan *plan;
	int root;
	struct inspector_client *inspector;

	pthread_mutex_t search_lock; /* held for each turn of the search, and taken first */
	struct worker searcher;
	_Atomic enum search_state search;
	_Atomic bool ending; /* the searcher is to leave the rest to the report */

	pthread_mutex_t lock; /* for what follows; never held while the inspector is asked */
	struct map seen;      /* the folders that have been looked at, lately */
	pid_t newest_thread;
	int64_t seen_since_ms;
	struct map known;    /* by its top, each repository that git was asked about */
	struct strlist made; /* the tops of the run's own */
	struct map attempts; /* by the entry's path */
	struct control_attempt *last_refused;
	struct map early;     /* the paths of the calls that passed before the search was done */
	struct strlist notes; /* for the user */
};

/* NULL unless the plan traps controls. inspector may be NULL if the plan takes no found ones. */
MUST_CHECK struct control_guard *control_guard_new(const struct plan *plan, int root,
						   struct inspector_client *inspector);
void control_guard_free(struct control_guard *guard);
/* For the receiving thread: whether a call on writable mounts can go on. If not, hold it. */
bool control_guard_passes(struct control_guard *guard, const struct trapped_call *call,
			  const struct call_target *targets);
/*
 * For a held call. Returns its refusal, or CALL_CONTINUE. If that sets *guarded, the kernel must
 * not run the call: pass the broker's answer through control_guard_conclude().
 */
MUST_CHECK int control_guard_examine(struct control_guard *guard, const struct trapped_call *call,
				     const struct plan_entry **guarded);
MUST_CHECK int control_guard_conclude(struct control_guard *guard, const struct trapped_call *call,
				      const struct plan_entry *guarded, int answer);
/* One turn of the search, without the lock. Fails if the inspector does. */
MUST_CHECK int control_guard_search(struct control_guard *guard);
/* Asks an enum control_question about a folder, and takes in the answer. Without the lock. */
MUST_CHECK int control_guard_ask(struct control_guard *guard, const char *top, int question);
