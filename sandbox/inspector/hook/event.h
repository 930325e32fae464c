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
	const char *key; /* Codex's name for it in trust records; NULL if Codex has no such event */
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
	char *command;   /* with an allow, what to run in place of the call's command */
	bool stop;       /* end the turn */
};

void reply_release(struct reply *reply);
/* Allows, or denies with what the agent should know. */
void reply_set_verdict(struct reply *reply, const struct verdict *verdict);
/* Denies as a review that could not be made. */
void reply_set_failure(struct reply *reply, const struct error *err);

/* What an agent's hooks may say. Anything else it takes for a failed hook. */
struct reply_form {
	bool plain_allow; /* an allow before a tool, with no change to its input */
	bool stop;
};

/* What the hook prints; an empty object means nothing. */
MUST_CHECK json_t *reply_to_json(const struct reply *reply, const struct event *event,
				 struct reply_form form);
