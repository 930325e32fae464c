/*
 * The asker: the process between a run and those who decide. It relays the terminal, follows what
 * the user types, keeps the thread's entries, turns and refusals, speaks HTTP to the reviewer and
 * puts questions to a person. It masks by value, so it knows the run's secrets. Once it has read
 * those of the dotfiles it has only the descriptors that it is handed, and can open, connect to and
 * start nothing.
 */
#pragma once

#include "policy/config/config.h"
#include "policy/mask/known_secrets.h"
#include "policy/record.h"
#include "sandbox/asker/asker_protocol.h"
#include "sandbox/asker/backlog.h"
#include "sandbox/asker/refusals.h"
#include "sandbox/asker/screen.h"
#include "sandbox/asker/turns.h"

struct plan;

struct asker {
	int64_t timeout_ms; /* of one review by the model */
	/* An endpoint's approvers answer with tokens of their own, so they are not asked here. */
	bool has_endpoint;
	bool has_rules_folder;
	bool may_need_person;
	bool is_trial;
	json_t *common; /* to all its records */

	struct known_secrets *secrets;
	struct screen screen;
	struct user_input *user_input;
	struct backlog backlog;
	struct turns turns;
	atomic_int reviews_under_way;

	pthread_mutex_t lock; /* for what follows */
	char policy[sizeof(((struct verdict *)0)->policy)];
	struct refusals refusals;
};

/* What the asker is told of a run. All is borrowed. */
struct asker_setup {
	const struct config *config;
	const struct plan *plan;
	enum asking asking;
	bool is_trial;        /* refusals are listed, but end nothing */
	const char *policy;   /* the hash that verdicts are expected to have, or NULL */
	const json_t *common; /* the fields that every record shares, its thread among them */
	const char *goal;     /* or NULL */
	char *const *argv;    /* as the user gave it */
	const char *prompt;   /* that an agent has besides, or NULL */
	const char *agent;    /* its name, or NULL */
	bool attended;
};

/* For the launch, which later adds as texts the paths of the files whose secrets are to be masked.
 */
void asker_setup_add(struct message *message, const struct asker_setup *setup);
/* Serves the supervisor on stdin until that hangs up, and then gives the terminal back. */
_Noreturn void asker_serve(void);

/* Each serves the exchange that the request opens, and blocks while that lasts. */
void review_serve(struct asker *asker, struct message *request);
void review_serve_entries(struct asker *asker, struct message *request);
void relay_serve(struct asker *asker, struct message *request);
