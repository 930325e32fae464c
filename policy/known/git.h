/* What approvd knows of git's own folder and command line. No I/O; safe from any thread. */
#pragma once

/*
 * inner is a path from a repository's own folder. Returns the length of its start that names a
 * control file, which makes git run other programs: hooks, config and their like. Otherwise 0.
 */
size_t git_control_length(const char *inner);
/* Whether inner lies where git keeps the folders of submodules and worktrees. */
bool git_holds_repositories(const char *inner);
/* Where a ".git" or "commondir" file with this text leads, for the caller to free; or NULL. */
MUST_CHECK char *git_pointer_target(const char *name, const char *text);

/* Whether a program's name, without its folder, is git's or one of its helpers'. */
bool git_is_program(const char *name);
/* Whether it is one of those that speak HTTP for git. name may be NULL. */
bool git_is_http_client(const char *name);
/* Whether an option before the subcommand takes no value, and leaves git what it seems to be. */
bool git_option_is_harmless(const char *word);
/* Whether an option before the subcommand takes the next word as its value. */
bool git_option_takes_next(const char *word);

/* git_programs.c: what makes git run other programs. */

/* Whether a subcommand is one of git's own common ones, which no alias replaces. */
bool git_is_everyday_command(const char *subcommand);
/* Adds the names of the hooks that a subcommand can run. */
void git_add_hook_names(struct strlist *names, const char *subcommand);
/*
 * The shell command that a setting or a variable can have a subcommand run, for the caller to free;
 * or NULL. name is as `git config --list` spells it. subcommand is NULL for an everyday one.
 */
MUST_CHECK char *git_setting_command(const char *name, const char *value, const char *subcommand);
/* Whether NAME or NAME=value bears on which repository git uses, or on what it runs. */
bool git_variable_matters(const char *variable);
/* Whether NAME=value only turns a pager or an editor off. */
bool git_variable_is_idle(const char *variable);
