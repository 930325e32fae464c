/*
 * What one part of a command does with the files that its words name, from a table of well-known
 * programs. Redirections and the parts within it are left to the caller. No I/O; any thread.
 */
#pragma once

#include "policy/shell/script.h"

/* What a part may change besides the files that it names. */
enum file_reach {
	REACH_ANYTHING,
	REACH_WORKTREE,   /* any file but a repository's hooks and settings */
	REACH_REPOSITORY, /* git's objects, refs and index */
	REACH_NAMED,      /* nothing else */
};

/* The words borrow from the part. */
struct file_use {
	enum file_reach reach;
	bool has_unlisted_option; /* so the lists may lack a file */

	struct words sent;     /* their content leaves the machine, or goes to the destination */
	struct words printed;  /* their content goes to stdout. Some may be no files at all. */
	struct words operands; /* of a program that sends files; any of them may be one */
	bool sends_input;

	struct words deleted; /* at most these, and what is below them */
	struct words removed; /* the same, and what is moved away */
	struct words written;
	struct words chmodded;
	/* Where a copy, a move or a link goes. Its text is NULL if that is not on this machine. */
	struct word destination;
	struct words sources;
	bool makes_links; /* what appears at the destination may lead elsewhere */

	struct arena arena;
};

void file_use_init(struct file_use *use, const struct part *part);
void file_use_release(struct file_use *use);
/*
 * Whether what the script's parts read can reach more than the agent's eyes: some part sends or
 * writes what it is given, or is not known.
 */
bool file_use_output_leaves(const struct script *script);
