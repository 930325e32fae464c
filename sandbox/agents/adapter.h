/* All that differs from one agent to the next. Each has one constant adapter, in its own file. */
#pragma once

#include "sandbox/inspector/hook/event.h"

struct file_edits;
struct startup;

struct adapter {
	struct hook_format format;
	/* Fails if the program of this name on PATH is too new to guard. May be NULL. */
	int (*check_version)(const char *name, struct error *err);
	/* Sets up one run with the hook on, and the agent's own prompts and sandbox off. */
	int (*start)(struct startup *startup, struct error *err);
	/* Plans the edits that put this hook command in the user's settings; NULL takes it out. */
	int (*install)(struct file_edits *edits, const char *folder, const struct strlist *hook,
		       struct error *err);
};

extern const struct adapter claude_adapter, codex_adapter, opencode_adapter;

/* NULL when no agent has that name. */
const struct adapter *adapter_find(const char *name);
const struct hook_format *adapter_find_format(const char *name);
