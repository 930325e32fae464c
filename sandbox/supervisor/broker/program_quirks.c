#include "sandbox/supervisor/broker/program_quirks.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/known/git.h"

#include <fnmatch.h>

/* In these tables a program is the start of its name, so "" is any. */

static const struct attempt {
	const char *program;
	const char *subcommand; /* or NULL */
	const char *option;     /* or NULL */
	const char *path;       /* a pattern */
} attempts[] = {
	{ "", NULL, NULL, "*/__pycache__" },
	{ "", NULL, NULL, "*/__pycache__/*.pyc.[0-9]*" },
	{ "", NULL, NULL, "*/shell[-_]snapshots/*" },
	{ "git", "status", NULL, "*/index.lock" },
	{ "git", "diff", NULL, "*/index.lock" },
	{ "git", "describe", NULL, "*/index.lock" },
	{ "git", "maintenance", "--auto", "*/maintenance.lock" },
	{ "less", NULL, NULL, "*lesshs?" },
	{ "wget", NULL, NULL, "*/.wget-hsts" },
	/* Without this trial file vim writes in place, and does not rename the original away. */
	{ "vim", NULL, NULL, "*/4913" },
	{ "vim", NULL, NULL, "/var/tmp/*.sw?" },
};

/* These carry a __pycache__ along as data, and fail without it. */
static const char *const copiers[] = { "cp",     "mv",    "mkdir", "tar",
				       "bsdtar", "unzip", "cpio",  "rsync" };
static const char *const unpackers[] = { "tar", "bsdtar", "unzip", "cpio" };

#define RANDOM "[[:alnum:]][[:alnum:]][[:alnum:]][[:alnum:]][[:alnum:]][[:alnum:]]"

/* A draft's name is prefix, stem and suffix. The stem and the suffix are patterns. */
static const struct draft_form {
	const char *program;
	const char *prefix;
	const char *stem; /* the saved file's name; NULL if only the arguments tell it */
	const char *suffix;
} draft_forms[] = {
	{ "sed", "sed", NULL, RANDOM },      { "perl", "XX", NULL, RANDOM },
	{ "ln", "Cu", NULL, RANDOM },        { "git", "", "*config", ".lock" },
	{ "patch", "", "*", ".o" RANDOM },   { "rsync", ".", "*", "." RANDOM },
	{ "vim", ".", "*", ".sw[a-x]?(x)" }, { "", "", "*", "~" },
	{ "nano", ".", "*", ".swp" },        { "", "", "*", ".tmp*([0-9a-f.])" },
};

static bool is_among(const struct caller *caller, const char *const *programs, size_t count)
{
	return text_index(caller->program, programs, count) >= 0;
}

static const char *subcommand(const struct strlist *argv)
{
	for (size_t i = 1; i < argv->count; i++) {
		if (argv->items[i][0] != '-')
			return argv->items[i];
		i += git_option_takes_next(argv->items[i]);
	}
	return NULL;
}

bool habit_only_tries(const struct caller *caller, const struct call *call, const struct need *need)
{
	/* A local clone links to the original's objects if it can, and else copies them. */
	if (call->kind == CALL_LINK && need->op == FILE_WRITE && caller_is_git(caller))
		return true;
	if (need->op != FILE_CREATE || is_among(caller, copiers, COUNT_OF(copiers)))
		return false;
	for (size_t i = 0; i < COUNT_OF(attempts); i++) {
		const struct attempt *row = &attempts[i];

		if (text_starts(caller->program, row->program) &&
		    fnmatch(row->path, need->place->path, 0) == 0 &&
		    (!row->subcommand || text_is(subcommand(&caller->argv), row->subcommand)) &&
		    (!row->option || strlist_has(&caller->argv, row->option)))
			return true;
	}
	return false;
}

bool habit_works_in_cwd(const struct caller *caller)
{
	return caller_is_git(caller) || is_among(caller, unpackers, COUNT_OF(unpackers));
}

static char *saved_file(const struct draft_form *form, const struct caller *caller,
			const struct view *view, const struct place *draft)
{
	const char *stem = draft->name + strlen(form->prefix), *suffix = stem;
	const int folder_len = (int)(draft->name - draft->path);
	char *path;

	if (!form->stem)
		return fnmatch(form->suffix, stem, 0) == 0
			       ? caller_names_beside(caller, view, draft->path)
			       : NULL;
	while (*suffix && (suffix == stem || fnmatch(form->suffix, suffix, FNM_EXTMATCH) != 0))
		suffix++;
	path = mem_printf("%.*s%.*s", folder_len, draft->path, (int)(suffix - stem), stem);
	if (*suffix && fnmatch(form->stem, path + folder_len, 0) == 0 && !text_ends(path, "/.") &&
	    !text_ends(path, "/.."))
		return path;
	free(path);
	return NULL;
}

char *habit_draft_of(const struct caller *caller, const struct view *view,
		     const struct place *draft, bool *certain)
{
	char *path = NULL;

	for (size_t i = 0; !path && i < COUNT_OF(draft_forms); i++) {
		const struct draft_form *form = &draft_forms[i];

		*certain = form->program[0];
		if (text_starts(caller->program, form->program) &&
		    text_starts(draft->name, form->prefix))
			path = saved_file(form, caller, view, draft);
	}
	return path;
}
