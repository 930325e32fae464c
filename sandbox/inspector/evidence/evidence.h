/*
 * What the launching side can see on disk about an action, for a reviewer that cannot look: the
 * scripts, package scripts and git hooks that a command would run, what a delete would remove, and
 * the state of the repository. It only reads files: it starts no program, opens no closed path,
 * and stops at fixed limits. Safe from any thread.
 */
#pragma once

#include "policy/action.h"

enum evidence_access {
	EVIDENCE_CLOSED,
	EVIDENCE_READ_ONLY,
	EVIDENCE_PROTECTED, /* a control file */
	EVIDENCE_WRITABLE,
};

/* The machine as the sandbox has it. */
struct evidence_view {
	/* Is given absolute paths, both as named and with their links resolved. */
	enum evidence_access (*access)(const char *path, const void *arg);
	const void *arg;
	const char *search_path;        /* the launcher's PATH */
	const struct strlist *wrappers; /* the configuration's, or NULL */
	const json_t *workspace;        /* the record's roots, or NULL for the action's cwd */
};

/*
 * Returns a new object for the record's "evidence", with "scripts", "deletes", "subtree", "git",
 * "irregular", "protected" and "trusted_executable" where they apply. For a file or network action,
 * executable is the real path of the program that is running: the command's own, or, where that is
 * a shell, the one that the shell started. With NULL the executable is not trusted.
 */
MUST_CHECK json_t *evidence_gather(const struct action *action, const char *executable,
				   const struct evidence_view *view);
/* For a command that is to leave a sandbox: adds "workspace_code" if it may run any. */
void evidence_note_leaving(json_t *evidence, const struct action *action,
			   const struct evidence_view *view);
/* Fails, naming the file, if the action would now run other scripts than the evidence shows. */
MUST_CHECK int evidence_recheck(const struct action *action, const json_t *evidence,
				const struct evidence_view *view, struct error *err);
