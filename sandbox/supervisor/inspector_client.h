/* The supervisor's line to the inspector of one run. Safe from any thread after the launch. */
#pragma once

#include "sandbox/inspector/inspector_protocol.h"
#include "sandbox/supervisor/helper.h"

struct command;

/* Zeroed at first. */
struct inspector_client {
	/* The caller fills these, and the client then owns them. */
	struct strlist env;
	struct message setup; /* at the launch; no call comes before that */

	struct helper *helper;
	pthread_mutex_t lock;    /* for what follows */
	struct buf tenant_rules; /* as JSON; empty if there are none */
};

/* Starts no process. terminal may be NULL. */
void inspector_client_init(struct inspector_client *client, struct terminal *terminal);
void inspector_client_release(struct inspector_client *client);
/* command gives the executable, and may be NULL. After a failure the inspection is zeroed. */
MUST_CHECK int inspector_client_inspect(struct inspector_client *client, const json_t *action,
					const struct command *command, enum inspection_place place,
					struct inspection *inspection, struct error *err);
/* Fails if an escalated command would now do other than what was inspected before. */
MUST_CHECK int inspector_client_recheck(struct inspector_client *client, const json_t *action,
					const struct inspection *before, struct error *err);
/* Inspects a lifted program's action; or, with before and a NULL inspection, checks it again. */
MUST_CHECK int inspector_client_inspect_lift(struct inspector_client *client, const json_t *action,
					     const char *payload, const struct inspection *before,
					     struct inspection *inspection, struct error *err);
/* An action's phrase, or with a NULL action the text, masked. NULL on failure; else free it. */
MUST_CHECK char *inspector_client_phrase(struct inspector_client *client, const json_t *action,
					 const char *text);
/* The highest of a path and its folders that git ignores, for the caller to free; or NULL. */
MUST_CHECK char *inspector_client_find_ignored(struct inspector_client *client, const char *path);
/* The inspector, and each later one, judges by these of an endpoint too. One thread at a time. */
MUST_CHECK int inspector_client_set_tenant_rules(struct inspector_client *client,
						 const json_t *rules, struct error *err);
/*
 * What the rules say of the commands that exec_filter_pick() gave, with the lines above them that
 * were reviewed; or, if that is NULL, of a step's action. After a failure the ruling is zeroed.
 */
MUST_CHECK int inspector_client_judge(struct inspector_client *client, const json_t *subject,
				      const struct strlist *reviewed, struct exec_ruling *ruling,
				      struct error *err);
