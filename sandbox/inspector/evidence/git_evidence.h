/* A record's "git": the repositories that an action uses, and the work that it puts at stake. */
#pragma once

#include "sandbox/inspector/evidence/repository.h"

enum {
	GIT_EVIDENCE_MAX_REPOSITORIES = 16,
	GIT_EVIDENCE_MAX_PATHS = 256, /* in one of them; past that, all of it is at stake */
};

/* What may be lost in one repository. Paths are absolute, with their links resolved. */
struct git_stake {
	struct repository *repository;
	const struct part *changed_by; /* runs first, and may change the branch or the remotes */
	bool whole;                    /* all that is not committed, but for ignored files */
	struct strlist removed;        /* all in these paths, with the ignored files */
	bool history;                  /* its own folder, so its commits too */
};

/* Start with only view set. */
struct git_evidence {
	const struct evidence_view *view;
	struct git_stake stakes[GIT_EVIDENCE_MAX_REPOSITORIES];
	size_t count;
	size_t walked;      /* entries of removed folders */
	const char *spared; /* the top of a repository that the search at hand passes over */
	const char *unknown;
};

/* Does nothing unless the part runs git. folder is where, or NULL if that is not known. */
void git_evidence_add_part(struct git_evidence *git, const struct script *script,
			   const struct part *part, const char *folder);
/* An absolute path that is removed with all below it. A link at its end is not followed. */
void git_evidence_add_removed(struct git_evidence *git, const char *path);
/* Sets "git" in evidence, if there is anything to say, and releases git. */
void git_evidence_finish(struct git_evidence *git, json_t *evidence);

/* git_status.c: a new object, the "uncommitted" of docs/evidence.md. */
MUST_CHECK json_t *git_status_describe(const struct git_stake *stake);
