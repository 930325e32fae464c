/* What git runs beside itself, by its hooks and its effective configuration. */
#pragma once

#include "sandbox/inspector/evidence/repository.h"

struct git_program {
	const char *kind;    /* "git hook", "git setting" or "git alias" */
	const char *path;    /* the file; or where the text is set; or what is not known */
	const char *text;    /* the shell command; NULL for a file */
	const char *cwd;     /* where it runs, or NULL */
	const char *unknown; /* if set, why nothing more can be said */
};

/* git_hooks.c: visits what a part, for which git_command_is() holds, can have git run in folder. */
void git_programs_each(const struct evidence_view *view, const struct script *script,
		       const struct part *part, const char *folder,
		       void (*visit)(const struct git_program *program, void *arg), void *arg);
/*
 * What would let the sandbox choose a program for such a part to run, even as `git status`, or why
 * that is not known: a phrase for the caller to free, or NULL.
 */
MUST_CHECK char *git_programs_check(const struct evidence_view *view, const struct script *script,
				    const struct part *part, const char *folder);

/* The folder in which git starts its programs. */
const char *git_programs_folder(const struct repository *repository);
/*
 * The shell command that a setting has git run for the part, if the sandbox can choose code for it;
 * or NULL. *chosen is then the path or the program through which it can. The caller frees both.
 */
MUST_CHECK char *git_programs_command(const struct repository *repository,
				      const struct git_setting *setting, const struct part *part,
				      char **chosen);
/* Adds each path, or program's name, through which the sandbox can choose code for a command. */
void git_programs_add_chosen(const struct repository *repository, const char *command,
			     struct strlist *chosen);
/* Whether the sandbox can write a path, under its name or behind its links. */
bool git_programs_is_writable(const struct evidence_view *view, const char *path);
