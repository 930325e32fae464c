/*
 * What the launching side can see on disk about an action, for a reviewer that cannot look: the
 * scripts, package scripts and git hooks that a command would run, what a delete would remove, and
 * the state of the repository. It reads files and asks a confined git, opens no closed path,
 * and stops at fixed limits. Safe from any thread.
 */
#pragma once

#include "policy/shell/script.h"
#include "sandbox/inspector/inspector_protocol.h"

/* The machine as the sandbox has it. */
struct evidence_view {
	const struct plan *plan;
	/*
	 * Set for a command that is to run outside. Where the sandbox has files of its own, that
	 * command finds others, so such paths are closed, and the first that was met is put here.
	 */
	char **private_path;
	const char *search_path;        /* the launcher's PATH */
	const struct strlist *wrappers; /* the configuration's, or NULL */
	const json_t *workspace;        /* the record's roots, or NULL for the action's cwd */
	/* What git has said in this look. Only evidence_gather() takes NULL, and makes its own. */
	struct repositories *repositories;
	struct journal_follower *journal; /* of the run, if that keeps files; or NULL */
	const char *no_journal;           /* why a run keeps none; NULL outside a run */
};

/* Borrows from all three. */
struct evidence_view evidence_view_of(const struct plan *plan, const struct config *config,
				      const json_t *workspace);
/*
 * Fills in what the disk shows of the action itself. For a file or network action, executable is
 * the real path of the program that is running: the command's own, or, where that is a shell, the
 * one that the shell started. With NULL the executable is not trusted.
 */
void evidence_gather(struct inspection *inspection, const struct action *action,
		     const char *executable, enum inspection_place place,
		     const struct evidence_view *view);
/* Fills in the whole inspection, for an action in the plan's workspace. */
void evidence_inspect(struct inspection *inspection, const struct action *action,
		      const char *executable, enum inspection_place place,
		      struct evidence_view view);

enum {
	SCRIPTS_MAX_BODY = 16 << 10,   /* shown of one */
	SCRIPTS_MAX_BODIES = 24 << 10, /* shown of all */
	SCRIPTS_MAX_LISTED = 16,       /* the rest share one hash */
	SCRIPTS_MAX_COUNT = 256,
	SCRIPTS_MAX_BYTES = 4 << 20, /* a larger file is known by its size and time of change */
	SCRIPTS_MAX_DEPTH = 4,       /* of scripts that run scripts */
};

/*
 * The scripts, package scripts, recipes and git hooks that a command would run: a new array of
 * {"kind", "path", "sha256", and "body" with "cut" if it is not whole}, or "unknown".
 */
MUST_CHECK json_t *scripts_gather(const struct script *script, const struct evidence_view *view);
