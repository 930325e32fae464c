/*
 * All that the supervisor and the inspector say to each other, and the only header of the inspector
 * that the supervisor may include. The inspector reads what the sandbox wrote, so the supervisor
 * takes its answers as evidence, and keeps for itself the user's words, the reviews and the grants.
 */
#pragma once

#include "policy/base/message.h"
#include "policy/config/config.h"
#include "sandbox/plan/plan.h"

/* Each with its values in order. A connection starts with one of the first group. */
enum inspector_message {
	INSPECT_ACTION = 1, /* action, executable, its variables, enum inspection_place */
	INSPECT_AGAIN,  /* the same, and its earlier inspection: inspection_compare() must pass */
	INSPECT_HOOK,   /* agent, injected, event, interrupted, attended; the transcript */
	INSPECT_PHRASE, /* an action, or else NULL; NULL, or else a text */
	INSPECT_TENANT_RULES, /* new ones; the answer has the same kind, and no value */
	INSPECT_IGNORED, /* a path; the answer, of this kind, is it or a folder above it, or NULL */
	INSPECT_EXEC,    /* what exec_filter_pick() gave, and the lines that were reviewed */
	INSPECT_STEP,    /* the action of a command that no hook has shown, and no lines */
	INSPECT_CONTROLS, /* a folder, enum control_question; the answer has the same kind */
	INSPECT_PUSH,     /* a push, its process's folder and variables; answer: evidence, grants */
	INSPECT_REPOSITORIES, /* no value; the answer, of this kind: enum search_state, tops */
	INSPECT_HABITS, /* struct attempt of habits.c; the answer, of this kind, is struct habit */
	INSPECT_LIFT,   /* action, what it is to sign, a flag, and if set its earlier inspection */

	INSPECTED_ACTION, /* struct inspection */
	INSPECTED_EXEC,   /* struct exec_ruling, for a step too */
	INSPECTED_PHRASE, /* the action's phrase, or the text masked */

	/* What the inspector may ask for while it answers a hook. */
	/* their count; for each role, text, id, enum hook_claim and its text; the secret values */
	HOOK_ADD_ENTRIES,
	HOOK_REVIEW,        /* action, evidence, justification, category, confined, grants */
	HOOK_REFUSE_CLOSED, /* action */
	HOOK_NAME_STEP,     /* the masked phrase for a tool call that is about to be judged */
	HOOK_BEGIN_CALL,    /* id, command, cwd, deletes freely. It gets an allow's grants. */
	HOOK_END_CALL,      /* id, or NULL for every call */
	HOOK_TAKE_REFUSALS,
	HOOK_DONE, /* what the hook prints */

	HOOK_ANSWER, /* to each but the last: granted, stop, interrupted, judged, text */
};

/* An entry is never the user's on the inspector's word. It can only ask that a text be looked up.
 */
enum hook_claim { CLAIM_NONE, CLAIM_PROMPT, CLAIM_GOAL };

enum inspection_place {
	PLACE_ESCALATED,  /* approvd is to run the command outside */
	PLACE_UNCONFINED, /* the agent is to */
	PLACE_CONFINED,
};

/*
 * The answer has a flag, whether the repository is disposable; a text for the user, or NULL; and
 * three lists: git's own folders, other control files, and the files that all this was read from.
 */
enum control_question {
	CONTROLS_OF_EXISTING, /* a repository that the run did not make */
	CONTROLS_OF_NEW,      /* one that it is about to put there */
	CONTROLS_OF_MADE,     /* one that it made: only the text is of use */
};

enum search_state { SEARCH_UNDER_WAY, SEARCH_GIVEN_UP, SEARCH_DONE };

/* Zeroed, it needs a review. */
struct exec_ruling {
	bool passes;
	size_t index;   /* of the command that is to be reviewed, among those that were picked */
	json_t *grants; /* for a step: what an allow covers. The holder owns it. */
};

/* What is known of an action. Zeroed, nothing is vouched for. It owns what it points to. */
struct inspection {
	bool regular;            /* nothing on disk makes the command other than its text says */
	char *irregularity;      /* otherwise, what does */
	bool unprotected;        /* its paths are neither closed nor control files */
	bool trusted_executable; /* the running program is the launcher's own */
	/* The sandbox goes on running beside an escalated command, so no look vouches for these. */
	bool independent;         /* it takes no file or program from where the sandbox can write */
	char *dependency;         /* otherwise, which */
	bool needs_writable_path; /* it names a program in such a folder of the PATH */
	bool only_reads;          /* workspace files and nothing else */
	bool may_lift;            /* a lifted program may be given what its row names */
	char *why_inside;         /* otherwise why not; NULL if it needs none of that */

	char *phrase;     /* for the action, masked and shortened */
	char *repository; /* the top of the workspace's, or NULL */
	json_t *details;  /* the rest of docs/evidence.md, for a model or a person to read */
	json_t *secrets;  /* for the asker to mask: value -> source */
	struct strlist irreversible; /* the paths of which `undo` says that they will not be kept */
	struct strlist rule_heads; /* for remember_rules(); empty if no rule can name the action */
};

void inspection_release(struct inspection *inspection);
/* A new object for a record's "evidence". extra, which may be NULL, cannot change the facts. */
MUST_CHECK json_t *inspection_to_evidence(const struct inspection *inspection, json_t *extra);
/* Fails, naming the file, if the action would now run other scripts or send other content, or has
 * become irregular. */
MUST_CHECK int inspection_compare(const struct inspection *before, const struct inspection *now,
				  struct error *err);
void inspection_add(struct message *message, const struct inspection *inspection);
void inspection_take(struct message *message, struct inspection *inspection);

/*
 * The set-up message holds the boundary, and of the configuration only what the rules read, so no
 * key or password. Its descriptors are the sandbox's mount namespace and root, if it has them.
 * The run adds the path of its journal's log, or NULL; and why nothing may be kept.
 */
void inspector_setup_add(struct message *message, const struct plan *plan,
			 const struct config *config);
/* Fills zeroed structs. */
void inspector_setup_take(struct message *message, struct plan *plan, struct config *config);
