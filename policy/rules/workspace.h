/*
 * The workspace of one record, and whether a command's words and assignments keep to it. Paths
 * are judged as text; links are for whoever gathers evidence. One thread at a time.
 */
#pragma once

#include "policy/config/paths.h"
#include "policy/shell/script.h"

enum { WORKSPACE_MAX_BYTES = 1 << 20 }; /* of all paths judged; past it none is allowed */

enum use {
	USE_NAME,   /* its name and size, and those of what is below it */
	USE_FILE,   /* its content */
	USE_READ,   /* its content, or that of the files below it that are not hidden */
	USE_SEARCH, /* its content, and that of everything below it */
	USE_WRITE,
};

struct workspace {
	struct strlist roots;
	const char *cwd;
	const struct config *config;
	struct config_paths paths; /* resolved at first need */
	size_t judged;             /* bytes, and one for each root that a path is compared with */
	bool hit_denied_path; /* something was refused because the configuration denies a path */
	/* If set, it is told of each word that workspace_allows() accepts. */
	void (*notice)(const struct part *part, const struct word *word, enum use use, void *arg);
	void *arg;
};

/*
 * roots may be NULL, which stands for cwd; so may cwd and config. A root that is a home folder or
 * lies above one is left out. home is this machine's, or NULL to look it up; the usual places of
 * others are known.
 */
void workspace_init(struct workspace *workspace, const json_t *roots, const char *cwd,
		    const char *home, const struct config *config);
void workspace_release(struct workspace *workspace);

/* What follows the root in an absolute, normalised path; NULL if it is outside. */
const char *workspace_relative(const struct workspace *workspace, const char *path);
/* Whether the configuration denies an absolute, normalised path. */
bool workspace_denies(struct workspace *workspace, const char *path);
bool workspace_allows(struct workspace *workspace, const struct part *part, const struct word *word,
		      enum use use);

enum effect {
	EFFECT_CHANGES, /* it can change what runs, or where that reads, writes or connects */
	EFFECT_SETTING, /* a plain setting of the program: an allow rule still covers it */
	EFFECT_NONE,    /* a routine read stays one */
};

/* The effect of one of the part's assignments. A bare name is a variable that is unset. */
enum effect workspace_assignment_effect(struct workspace *workspace, const struct part *part,
					const struct word *assignment);

/*
 * routine.c: NULL if the part provably only reads ordinary files in the workspace, else why that is
 * not proved. Assignments and redirections are not looked at.
 */
const char *routine_why_not(struct workspace *workspace, const struct part *part);

/*
 * workspace_code.c: whether a command may run code that the sandbox can write: a test, a build
 * file, a hook. Outside it, that takes a review of that one run or a rule that names the runner.
 */

/* By its text. False only for the programs that are known to start nothing. */
bool workspace_code_in_part(struct workspace *workspace, const struct part *part);
/* Whether the part's assignments can choose what its program runs or loads. */
bool workspace_code_in_assignments(struct workspace *workspace, const struct part *part);
/* Whether the part is git or ssh, with an option or operand that gives it a program to run. */
bool workspace_code_in_options(const struct part *part);
/* Whether the evidence's scripts have a git hook, or one that an install or a publish runs. */
bool workspace_code_in_hooks(const json_t *scripts);
