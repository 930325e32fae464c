/* One launch of an agent, which all the processes below it share. Safe from any thread. */
#pragma once

struct running_agent {
	atomic_uint references;
	const char *name; /* borrowed */
	bool has_hook;
	struct strlist hook_lines; /* as in struct agent; set before it starts */
	pid_t pid;                 /* 0 for the run's own command */
	pid_t turn;                /* the launch whose turn it is in; see asker/turns.h */
	bool nested;         /* another agent may have started it, and must gain nothing by that */
	_Atomic size_t step; /* the journal's number for its latest tool call, or 0 */
	atomic_bool heard;   /* its hook */
	_Atomic int64_t first_unheard_ms; /* when it first started a command without that; or 0 */
};

MUST_CHECK struct running_agent *running_agent_new(const char *name, bool has_hook);
/* Both accept NULL. */
struct running_agent *running_agent_keep(struct running_agent *agent);
void running_agent_drop(struct running_agent *agent);
