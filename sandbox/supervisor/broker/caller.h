/* The process that made a held call, which may be far below the command that it belongs to. */
#pragma once

#include "sandbox/supervisor/broker/call.h"
#include "sandbox/supervisor/broker/crossing.h"
#include "sandbox/supervisor/exec/exec.h"

/* What cannot be read is left empty. */
struct caller {
	struct strlist argv; /* borrowed from the exec, as is the subcommand */
	const char *subcommand;
	char *program; /* its executable's name, without the folder; never NULL */
	char *cwd;
};

void caller_init(struct caller *caller, pid_t thread, const struct exec *exec);
void caller_release(struct caller *caller);

bool caller_is_git(const struct caller *caller);
/*
 * The length of the longest leading part of path, itself included, that the caller's arguments
 * name; 0 if there is none. Many files in one folder name that folder.
 */
size_t caller_names(const struct caller *caller, int root, const char *path);

/* What well-known programs do besides what they are told. A process can claim to be any of them. */

/* Whether this is a write that the program tries on the off chance, and does as well without. */
bool caller_only_tries(const struct caller *caller, const struct trapped_call *call,
		       const struct file_change *change);
/* Whether it fills its working folder without naming it. */
bool caller_works_in_cwd(const struct caller *caller);
/*
 * If the new file is one that the program makes in order to save another beside it, that other's
 * path, for the caller to free; or NULL. No other program gives a draft's name a meaning.
 * *certain is false if the name could as well be wanted for its own sake.
 */
MUST_CHECK char *caller_draft_of(const struct caller *caller, int root,
				 const struct pinned_path *draft, bool *certain);
