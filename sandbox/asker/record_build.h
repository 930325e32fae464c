/* Puts a pending-approval record together from what the supervisor or a hook knows. */
#pragma once

#include "policy/record.h"
#include "sandbox/inspector/inspector_protocol.h"

/* As in struct ask_request, which says more. All is borrowed, and all but the action optional. */
struct record_parts {
	json_t *action;
	json_t *evidence;
	json_t *grants;
	json_t *caller;    /* the arguments of the program that asks, if it is not the command */
	json_t *user_hook; /* the hook of the user's that it runs for */
	const char *command_id;
	const char *justification;
	const char *forbidden;
	const char *failure;
	enum category category;
	bool confined, runs_inside, is_control_file, is_git_data;
};

/* A new record. common has the fields that every record of its thread shares. */
MUST_CHECK json_t *record_build(const json_t *common, const struct record_parts *parts,
				const struct inspection *inspection);
