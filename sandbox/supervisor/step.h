/*
 * A step is one command: an agent's tool call, or all that one program of a plain run starts. It
 * holds that command's grants. The caller locks, but for references.
 */
#pragma once

#include "sandbox/supervisor/exec/image.h"

struct grants;

/* How well an exec fits a step's line. Agents wrap and quote a line in ways of their own. */
enum step_fit { FIT_NONE, FIT_SCATTERED, FIT_WHOLE };

struct step {
	atomic_uint references;
	char id[33];           /* the record's command_id */
	char *call;            /* the id that the agent's hook gave it, or NULL */
	pid_t agent;           /* with that, the pid of its struct running_agent */
	char *shell;           /* its command line, if the agent gave one */
	char *cwd;             /* or NULL */
	const json_t *hook;    /* that it runs, of struct agent's; or NULL */
	enum step_fit claimed; /* by the process that has been found for that line */
	bool deletes_freely;   /* that line needed no review for what was seen from cwd */
	bool reviewed;         /* a review has allowed that line */
	json_t *allowed;       /* the file and network actions which that review named, or NULL */
	struct grants *grants;
	_Atomic size_t number; /* in the journal; 0 until it is there */
};

/* Copies its arguments, each of which may be NULL. */
MUST_CHECK struct step *step_new(const char *call, const char *shell, const char *cwd);
/* Both accept NULL. */
struct step *step_keep(struct step *step);
void step_drop(struct step *step);
/* A review has allowed the step, and with it an array of actions. */
void step_allow(struct step *step, json_t *actions);
/* Ends its grants. What it left running is asked anew, as another command. */
void step_end(struct step *step);

/* FIT_NONE unless the exec fits better than the process that the line has already. */
enum step_fit step_fit(const struct step *step, const struct exec *exec);
/* Whether the step's line spells out this exec. */
bool step_names(const struct step *step, const struct exec *exec);

/* Opens what an allowed file or network action, or a push, names. The caller locks the grants. */
void step_grant(struct grants *grants, json_t *json);
/* A reference to the grants that the image's program and subcommand have within the step. */
MUST_CHECK struct grants *step_grants(struct step *step, const struct image *image);
