/*
 * A git repository, as the real git describes it. Each fact is asked for when it is first needed,
 * and kept for one look at an action. For one thread at a time.
 */
#pragma once

#include "sandbox/inspector/evidence/disk.h"
#include "sandbox/inspector/evidence/git_runner.h"

enum {
	REPOSITORIES_TIMEOUT_MS = 8000, /* for all the runs of git in one look */
	REPOSITORIES_MAX_COUNT = 300,   /* with the submodules */
	REPOSITORY_MAX_DEPTH = 8,       /* of submodules */
	REPOSITORY_MAX_SETTINGS = 20000,
	REPOSITORY_MAX_INCLUDES = 64, /* whose condition is not met */
};

struct git_setting {
	char *name;  /* "section.Subsection.key", in that case; or a variable's name */
	char *value; /* "true" if it has none */
	char *file;  /* where it is set; NULL for the environment and the command line */
	bool unmet;  /* it is behind an includeIf that does not hold now, but can come to */
};

struct repository {
	/* Why one of the facts that were asked for is not known, or NULL. Check it last. */
	char *unknown;
	char *folder;  /* where git is run; may be NULL if unknown is set */
	char *git_dir; /* has HEAD and the index; NULL outside a repository, as are the next two */
	char *common_dir; /* has the configuration and the objects */
	char *hooks;
	char *top; /* of the working tree; NULL if there is none */

	/* These are filled as they are asked for. */
	const struct evidence_view *view;
	struct strlist options, env;
	char *head;
	struct git_run *listing; /* of the settings, while it is under way */
	struct git_setting *settings;
	size_t setting_count, setting_capacity;
	bool has_settings, has_unmet, has_index;
	json_t *remotes;
	struct strlist submodules, unchecked;
};

/* The repositories of one look. With a NULL runner it makes its own, so the process has no thread.
 */
MUST_CHECK struct repositories *repositories_new(struct git_runner *runner, int64_t timeout_ms);
void repositories_free(struct repositories *repositories);

enum repository_need {
	REPOSITORY_PLACE,    /* its folders */
	REPOSITORY_SETTINGS, /* those, and git starts on the settings meanwhile */
};

/*
 * The repository that git finds in a folder, with these options before its subcommand and these
 * NAME=value beside the launcher's. folder is NULL if it is not known; the lists may be NULL. The
 * result is never NULL, and view->repositories owns it.
 */
struct repository *repository_find(const struct evidence_view *view, const char *folder,
				   char *const *options, char *const *variables,
				   enum repository_need need);
/* One of which nothing is known. */
struct repository *repository_unknown(const struct evidence_view *view, const char *why);
/* Sets unknown, unless it is set. */
void repository_fail(struct repository *repository, const char *why);
/* Sets output to what git prints there. On a failure, and once anything is unknown, it fails. */
MUST_CHECK int repository_ask(struct repository *repository, const char *const *arguments,
			      struct buf *output, struct error *err);
/* Starts such a git, or one that sees the configuration as it is. For the files of this module. */
void repository_start(struct repository *repository, struct git_run *run,
		      const char *const *arguments, bool as_configured);
/* The branch, borrowed; NULL if HEAD is detached. */
const char *repository_branch(struct repository *repository);
/* The folders of the submodules in the index that hold a repository. */
const struct strlist *repository_submodules(struct repository *repository);
/* The files, below the top, that git has been told not to compare with the index. */
const struct strlist *repository_unchecked(struct repository *repository);

/* repository_settings.c: git's effective configuration. */

/* Has git start on them. */
void repository_start_listing(struct repository *repository);
/* Fills settings, in git's order, with the launcher's and the command's variables last. */
void repository_read_settings(struct repository *repository);
/* Adds those that are unmet. */
void repository_read_unmet(struct repository *repository);
/* The value in force, or NULL. */
const char *repository_get(struct repository *repository, const char *name);
bool repository_is_set(struct repository *repository, const char *name);
/* The file that an include setting names, for the caller to free; NULL for any other setting. */
MUST_CHECK char *git_setting_include(const struct git_setting *setting);
/* The same, or the file of settings that a variable such as HOME leads to. */
MUST_CHECK char *git_setting_file(const struct repository *repository,
				  const struct git_setting *setting);
/* Borrowed: a name, with " (push)" or a number after it, to a URL without its credentials. */
json_t *repository_remotes(struct repository *repository);

/* git_command.c: what a part has git do. */

/* Whether it is git with its subcommand next, or a program that runs git in its folder. */
bool git_command_is(const struct part *part);
/*
 * The repository of such a part if it runs in folder, which is NULL if that is not known. The
 * options and variables that its wrappers give it count, as does what the script did before.
 */
struct repository *git_command_repository(const struct evidence_view *view,
					  const struct script *script, const struct part *part,
					  const char *folder, enum repository_need need);
/* An earlier part that may change the branch or the remotes, or NULL. */
const struct part *git_command_changed_by(const struct script *script, const struct part *part);
/* What the subcommand is an alias for, or NULL. */
const char *git_command_alias(const struct part *part, struct repository *repository);
/* Whether it also works in the submodules. */
bool git_command_recurses(const struct part *part, struct repository *repository);
