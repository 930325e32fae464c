/*
 * Whether a program of lifted_programs.h may be given what its row names. A call that needs none of
 * it stays inside, and so does one that would run the sandbox's code or hand the login back.
 */
#pragma once

#include "policy/known/lifted_programs.h"
#include "sandbox/inspector/evidence/disk.h"

#define SSH_VALUE_OPTIONS "BDEFIJLOPQRSWbceilmopw"

struct inspector;

struct lift_check {
	const struct evidence_view *view;
	const struct lifted_program *row;
	struct strlist argv;
	const char *cwd;
	struct inspection *inspection; /* may_lift starts true */
};

/* Keeps it inside, for a reason that follows "because". The first reason stands. */
PRINTF_LIKE(2, 3) void lift_check_keep(struct lift_check *check, const char *format, ...);
/* Makes it irregular, so that no rule or earlier verdict settles it. */
void lift_check_tell(struct lift_check *check, const char *path, const char *what);
/* Keeps it inside if a word, or a piece of one, leads into a store. */
void lift_check_paths(struct lift_check *check, const char *word);
/* Keeps it inside unless an option's file of settings is one of the user's own. */
void lift_check_settings(struct lift_check *check, const char *option, const char *path);
void lift_check_openssh(struct lift_check *check);
/*
 * If ssh's remote command, from that index on, is git's, adds "git_ssh" to the evidence: ssh's
 * "arguments"; "read", the fields of its record; the flag "lfs"; and for a push, "push" with its
 * URL.
 */
void lift_check_git_ssh(struct lift_check *check, size_t command);
/* Adds "signs" to the evidence if the payload is a commit or a tag, and the key is the user's. */
void lift_check_signing(struct lift_check *check, const char *payload);
/* Serves one INSPECT_LIFT. */
MUST_CHECK int lift_check_answer(const struct inspector *inspector, struct message *request,
				 int supervisor, struct error *err);
