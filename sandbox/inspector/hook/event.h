/*
 * One call of an agent's hook, and the reply to it. Claude Code and Codex share this JSON, and the
 * OpenCode plugin speaks it too.
 */
#pragma once

#include "policy/verdict.h"

enum { EVENT_MAX_BYTES = 32 << 20 };

enum event_kind {
	EVENT_OTHER,
	EVENT_START, /* of a session or a subagent, or after compaction */
	EVENT_PROMPT,
	EVENT_BEFORE_TOOL,
	EVENT_PERMISSION, /* the agent is about to ask a person, or its own reviewer */
	EVENT_AFTER_TOOL,
	EVENT_STOP,
};

struct event_type {
	const char *name;
	enum event_kind kind;
};

/* The events that approvd listens to. Ends with a zeroed row. */
extern const struct event_type event_types[];

/* Borrows from its JSON. What the agent did not send is NULL. */
struct event {
	const json_t *json;
	const char *name;
	enum event_kind kind;
	const char *session;
	const char *turn;
	const char *cwd; /* absolute in an event that decides */
	const char *transcript;
	const char *subagent;
	const char *tool;
	const char *call_id;
	json_t *input;
};

/* On failure the name and kind are still set if they could be read, so that a reply can deny. */
MUST_CHECK int event_init(struct event *event, const json_t *json, struct error *err);
/* Whether the reply to this kind lets a tool call go on, or stops it. */
bool event_decides(enum event_kind kind);

#define REPLY_INIT ((struct reply){ .decision = DECISION_REVIEW })

struct reply {
	enum decision decision; /* DECISION_REVIEW leaves the matter to the agent */
	struct buf text; /* a denial's reason; for other events, what to tell the agent's model */
	char *notice;    /* what to show the user, or NULL */
	bool stop;       /* end the turn */
};

void reply_release(struct reply *reply);
/* Allows, or denies with what the agent should know. */
void reply_set_verdict(struct reply *reply, const struct verdict *verdict);
/* Denies as a review that could not be made. */
void reply_set_failure(struct reply *reply, const struct error *err);

struct conversation;

enum tool_class {
	TOOL_EXTERNAL, /* MCP, the web, a browser, and any tool that is not listed */
	TOOL_FETCH,    /* an external one that connects to the URL in its key */
	TOOL_SHELL,
	TOOL_EDIT,  /* changes the file in its key */
	TOOL_PATCH, /* its key holds a patch */
	TOOL_READ,
	TOOL_TERMINAL, /* types into a command that is running */
	TOOL_PERMISSIONS,
	/* Acts on the conversation alone, or through other tool calls; unless its key is set. */
	TOOL_INTERNAL,
	TOOL_QUESTION, /* addresses the user, so only the user may answer it */
};

struct agent_tool {
	const char *names; /* split by spaces; a final "*" stands for any ending */
	enum tool_class class;
	const char *key; /* the member of its input that the class speaks of */
};

enum row_kind { ROW_IGNORED, ROW_EVIDENCE, ROW_WORDS };

/* All that differs between one agent's hook and the next's. */
struct hook_format {
	const char *name;
	const struct agent_tool *tools; /* ends with a zeroed row */
	/* What its hooks may say. Anything else it takes for a failed hook. */
	bool takes_plain_allow; /* before a tool, with no change to its input */
	bool takes_stop;
	bool lacks_call_ids;    /* its adapter makes them up, so equal calls have equal ones */
	bool has_terminal_tool; /* which names a running command only by its call */
	/*
	 * Without `run`: whether no sandbox or prompt of the agent's stands behind this event, so
	 * that the hook must tell work inside from a crossing. NULL means never.
	 */
	bool (*stands_alone)(const struct event *event);
	/* Under `run`: whether it may raise this permission request with no rule. NULL means no. */
	bool (*asks_unbidden)(const struct event *event);
	/* What a transcript's line may hold, judged without parsing it. NULL if there is none. */
	enum row_kind (*classify_row)(const char *line);
	void (*read_row)(struct conversation *conversation, const json_t *row);
};

/* Never NULL: a tool that is not listed is external. */
const struct agent_tool *hook_format_tool(const struct hook_format *format, const char *name);
/* What the hook prints; an empty object means nothing. */
MUST_CHECK json_t *reply_to_json(const struct reply *reply, const struct event *event,
				 const struct hook_format *format);
/* Leaves to the agent's own approver whatever that output would allow. */
void reply_withdraw_allow(json_t *output);
