#include "sandbox/asker/habits.h"

#include <fnmatch.h>

/* A program that is about to make a file. */
struct creation {
	const char *program;
	const char *subcommand;
	struct strlist argv;
	const char *path;
};

/* In these tables a program is the start of its name, so "" is any. */

static const struct optional_write {
	const char *program;
	const char *subcommand; /* or NULL */
	const char *option;     /* or NULL */
	const char *path;       /* a pattern */
} optional_writes[] = {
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
static const char copiers[] = "cp mv mkdir tar bsdtar unzip cpio rsync";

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
	{ "nano", ".", "*", ".swp" },        { "", "", "*", ".+([0-9a-f])-+([0-9a-f-]).tmp" },
	{ "", "", "*", ".tmp*([0-9a-f.])" },
};

static bool is_optional(const struct creation *creation)
{
	if (text_list_has(copiers, creation->program))
		return false;
	for (size_t i = 0; i < COUNT_OF(optional_writes); i++) {
		const struct optional_write *row = &optional_writes[i];

		if (text_starts(creation->program, row->program) &&
		    fnmatch(row->path, creation->path, 0) == 0 &&
		    (!row->subcommand || text_is(creation->subcommand, row->subcommand)) &&
		    (!row->option || strlist_has(&creation->argv, row->option)))
			return true;
	}
	return false;
}

/* The saved file's name, or "" if only the arguments tell it; NULL if the form does not fit. */
static char *saved_name(const struct draft_form *form, const char *draft)
{
	const char *stem = draft + strlen(form->prefix), *suffix = stem;

	if (!form->stem)
		return fnmatch(form->suffix, stem, 0) == 0 ? mem_strdup("") : NULL;
	while (*suffix && (suffix == stem || fnmatch(form->suffix, suffix, FNM_EXTMATCH) != 0))
		suffix++;
	char *name = mem_strndup(stem, (size_t)(suffix - stem));
	if (*suffix && fnmatch(form->stem, name, 0) == 0 && !text_is(name, ".") &&
	    !text_is(name, ".."))
		return name;
	free(name);
	return NULL;
}

static void add_draft(struct message *answer, const struct creation *creation)
{
	const char *draft = path_name(creation->path);
	bool certain = false;
	char *name = NULL;

	for (size_t i = 0; !name && i < COUNT_OF(draft_forms); i++) {
		const struct draft_form *form = &draft_forms[i];

		certain = form->program[0];
		if (text_starts(creation->program, form->program) &&
		    text_starts(draft, form->prefix))
			name = saved_name(form, draft);
	}
	message_add_text(answer, name);
	message_add_int(answer, certain);
	free(name);
}

int habits_answer(struct asker *asker, struct message *request, struct message *answer,
		  struct error *err)
{
	struct creation creation = { 0 };

	(void)asker;
	creation.program = message_take_text(request);
	creation.subcommand = message_take_text(request);
	message_take_texts(request, &creation.argv);
	creation.path = message_take_text(request);
	int rc = message_check(request, err);
	if (rc == 0) {
		message_add_int(answer, is_optional(&creation));
		add_draft(answer, &creation);
	}
	strlist_release(&creation.argv);
	return rc;
}
