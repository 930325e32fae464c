/*
 * A repository as it was before a run: its index, its HEAD and its .gitignore files come from the
 * journal wherever the run changed them. Git answers, confined as git_runner.h describes.
 */
#pragma once

#include "sandbox/cli/runs/run_summary.h"
#include "sandbox/inspector/evidence/git_runner.h"

/* The caller sets the first group, which is borrowed, and zeroes the rest. */
struct old_repository {
	const struct run_summary *summary;
	struct git_runner *runner;
	int64_t deadline_ms;
	const char *top;

	char *git_dir;
	char *head;      /* a revision; NULL if there was no commit */
	char *index;     /* the file */
	char *scratch;   /* a work tree that holds only .gitignore files, made at first need */
	struct map dirs; /* whose .gitignore is in it */
};

/* Fails if the journal has not kept what is needed. Release it then too. */
MUST_CHECK int old_repository_init(struct old_repository *repository);
void old_repository_release(struct old_repository *repository);
/* Starts git with these words and then these paths. Release the run. */
void old_repository_start(const struct old_repository *repository, struct git_run *run,
			  const char *const *words, const struct strlist *paths);
/* Puts each of paths, which are relative to the top, in ignored if it was. */
MUST_CHECK int old_repository_find_ignored(struct old_repository *repository,
					   const struct strlist *paths, bool are_folders,
					   struct map *ignored);

/* A file that starts with the content that path had before the run, to be freed; or NULL. */
MUST_CHECK char *old_content_find(const struct run_summary *summary, const char *path);
