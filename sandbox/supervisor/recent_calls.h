/* An agent's recent tool calls, and which of them a process belongs to. The caller locks. */
#pragma once

#include "sandbox/supervisor/grant/grants.h"
#include "sandbox/supervisor/process.h"

enum { RECENT_CALLS_KEPT = 256 };

struct recent_call {
	char *id;
	char *shell; /* NULL for a tool that the agent performs itself */
	char *cwd;
	char command_id[33];
	int64_t begin; /* in the ticks of process_now() */
	int64_t end;
	struct grants *grants; /* NULL once it has ended */
};

/* Zeroed is empty. */
struct recent_calls {
	struct recent_call ring[RECENT_CALLS_KEPT];
	size_t begun;
};

void recent_calls_release(struct recent_calls *calls);
/* As commands_begin_call() and commands_end_call(). */
void recent_calls_begin(struct recent_calls *calls, const char *id, const char *shell,
			const char *cwd, const json_t *allowed);
void recent_calls_end(struct recent_calls *calls, const char *id);
/*
 * The call that the lineage's last process belongs to, or NULL. Ancestors before *root are passed
 * over, and on a match *root is the call's highest process.
 */
const struct recent_call *recent_calls_match(const struct recent_calls *calls,
					     const struct lineage *lineage, size_t *root);
