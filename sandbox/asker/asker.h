/*
 * The asker: the process between a run and those who decide. It relays the terminal, follows what
 * the user types, keeps the thread's entries, speaks HTTP to the reviewer and puts questions to a
 * person. It has the descriptors that it is handed, and can open, connect to and start nothing.
 */
#pragma once

#include "policy/config/config.h"
#include "sandbox/asker/asker_protocol.h"
#include "sandbox/asker/backlog.h"
#include "sandbox/asker/screen.h"

struct asker {
	int64_t timeout_ms; /* of one review by the model */
	/* An endpoint's approvers answer with tokens of their own, so they are not asked here. */
	bool has_endpoint;
	struct screen screen;
	struct user_input *user_input;
	struct backlog backlog;
	atomic_int reviews_under_way;
};

/* What the asker is told of a run. All is borrowed. */
struct asker_setup {
	const struct config *config;
	const char *thread;
	const char *goal;   /* or NULL */
	char *const *argv;  /* as the user gave it */
	const char *prompt; /* that an agent has besides, or NULL */
	bool is_agent;
};

/* For the launch. */
void asker_setup_add(struct message *message, const struct asker_setup *setup);
/* Serves the supervisor on stdin until that hangs up, and then gives the terminal back. */
_Noreturn void asker_serve(void);

/* Each serves the exchange that the request opens, and blocks while that lasts. */
void review_serve(struct asker *asker, struct message *request);
void review_serve_entries(struct asker *asker, struct message *request);
void relay_serve(struct asker *asker, struct message *request);
