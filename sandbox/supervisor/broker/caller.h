/* The process that made a held call, which may be far below the command that it belongs to. */
#pragma once

#include "sandbox/supervisor/broker/call.h"
#include "sandbox/supervisor/broker/crossing.h"
#include "sandbox/supervisor/exec/exec.h"

struct asker_client;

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
/* Whether it fills its working folder without naming it. */
bool caller_works_in_cwd(const struct caller *caller);

/* What a well-known program means by a new file. No other gives a draft's name a meaning. */
struct habit {
	bool only_tries; /* it makes it on the off chance, and does as well without */
	char *saved;  /* if it is a draft, the file beside it that it saves; the holder frees it */
	bool certain; /* the draft's name could not as well be wanted for its own sake */
};

MUST_CHECK struct habit caller_find_habit(const struct caller *caller, struct asker_client *asker,
					  int root, const struct pinned_path *created);
