/* All that differs from one agent to the next. Each has one constant adapter, in its own file. */
#pragma once

#include "sandbox/inspector/hook/event.h"

struct file_edits;
struct conversation;
struct startup;

enum tool_class {
	TOOL_EXTERNAL, /* MCP, the web, a browser, and any tool that is not listed */
	TOOL_FETCH,    /* an external one that connects to the URL in its key */
	TOOL_SHELL,
	TOOL_EDIT,  /* changes the file in its key */
	TOOL_PATCH, /* its key holds a patch */
	TOOL_READ,
	TOOL_TERMINAL, /* types into a command that is running */
	TOOL_PERMISSIONS,
	TOOL_INTERNAL, /* acts on the conversation alone, or through other tool calls */
	TOOL_QUESTION, /* addresses the user, so only the user may answer it */
};

struct tool {
	const char *name; /* a final "*" stands for any ending */
	enum tool_class class;
	const char *key; /* the member of its input that the class speaks of */
};

enum row_kind { ROW_IGNORED, ROW_EVIDENCE, ROW_WORDS };

struct adapter {
	const char *name;
	const struct tool *tools; /* ends with a zeroed row */
	struct reply_form form;

	/*
	 * Without `run`: whether no sandbox or prompt of the agent's stands behind this event, so
	 * that the hook must tell work inside from a crossing. NULL means never.
	 */
	bool (*stands_alone)(const struct event *event);

	/* What a transcript's line may hold, judged without parsing it. NULL if there is none. */
	enum row_kind (*sort_row)(const char *line);
	void (*read_row)(struct conversation *conversation, const json_t *row);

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
/* Never NULL: a tool that the adapter does not list is external. */
const struct tool *adapter_tool(const struct adapter *adapter, const char *name);
