#include "sandbox/supervisor/broker/caller.h"

#include "policy/base/real_path.h"
#include "sandbox/supervisor/process.h"
#include <fnmatch.h>

/* Beyond these only the last argument is read, so that a long list of files takes linear time. */
enum { MAX_NAMING_WORDS = 256 };
/* To name so many files in one folder is to name the folder, or each would be a review. */
enum { MANY_NEIGHBOURS = 30 };

void caller_init(struct caller *caller, pid_t thread, const struct exec *exec)
{
	char *file = process_link(thread, "exe");

	*caller = (struct caller){
		.argv = exec->argv,
		.subcommand = exec_operand(exec),
		.program = mem_strdup(file ? path_name(file) : ""),
		.cwd = process_link(thread, "cwd"),
	};
	free(file);
}

void caller_release(struct caller *caller)
{
	free(caller->program);
	free(caller->cwd);
}

bool caller_is_git(const struct caller *caller)
{
	return text_is(caller->program, "git") || text_starts(caller->program, "git-");
}

/* The path that an argument may name, or NULL. */
static char *resolve_word(const struct caller *caller, int root, size_t index, bool follow)
{
	const char *word = caller->argv.items[index];
	char *text, *path;

	if (index >= MAX_NAMING_WORDS && index != caller->argv.count - 1)
		return NULL;
	if (word[0] == '-') {
		word = strchr(word, '=');
		if (!word++)
			return NULL;
	}
	if (!word[0] || (word[0] != '/' && (!caller->cwd || caller->cwd[0] != '/')))
		return NULL;
	text = mem_printf("%s/%s", word[0] == '/' ? "" : caller->cwd, word);
	path = real_path_in_root(root, text, follow);
	free(text);
	return path;
}

static bool is_beside(const char *named, const char *path)
{
	const size_t folder_len = (size_t)(path_name(path) - path);

	return named && (size_t)(path_name(named) - named) == folder_len &&
	       strncmp(named, path, folder_len) == 0;
}

size_t caller_names(const struct caller *caller, int root, const char *path)
{
	size_t longest = 0, neighbours = 0;

	for (size_t i = 1; i < caller->argv.count; i++) {
		char *named = resolve_word(caller, root, i, true);

		if (named && path_within(path, named) && strlen(named) > longest)
			longest = strlen(named);
		neighbours += is_beside(named, path);
		free(named);
	}
	return neighbours >= MANY_NEIGHBOURS ? (size_t)(path_name(path) - path) - 1 : longest;
}

/* The last path in the same folder as this one that the arguments name, or NULL. */
static char *find_named_beside(const struct caller *caller, int root, const char *path)
{
	for (size_t i = caller->argv.count; i-- > 1;) {
		char *named = resolve_word(caller, root, i, false);

		if (is_beside(named, path))
			return named;
		free(named);
	}
	return NULL;
}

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
static const char unpackers[] = "tar bsdtar unzip cpio";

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

bool caller_only_tries(const struct caller *caller, const struct trapped_call *call,
		       const struct file_change *change)
{
	/* A local clone links to the original's objects if it can, and else copies them. */
	if (call->kind == CALL_LINK && change->op == FILE_WRITE && caller_is_git(caller))
		return true;
	if (change->op != FILE_CREATE || text_list_has(copiers, caller->program))
		return false;
	for (size_t i = 0; i < COUNT_OF(optional_writes); i++) {
		const struct optional_write *row = &optional_writes[i];

		if (text_starts(caller->program, row->program) &&
		    fnmatch(row->path, change->pinned->path, 0) == 0 &&
		    (!row->subcommand || text_is(caller->subcommand, row->subcommand)) &&
		    (!row->option || strlist_has(&caller->argv, row->option)))
			return true;
	}
	return false;
}

bool caller_works_in_cwd(const struct caller *caller)
{
	return caller_is_git(caller) || text_list_has(unpackers, caller->program);
}

static char *saved_file(const struct draft_form *form, const struct caller *caller, int root,
			const struct pinned_path *draft)
{
	const char *stem = draft->name + strlen(form->prefix), *suffix = stem;
	const int folder_len = (int)(draft->name - draft->path);

	if (!form->stem)
		return fnmatch(form->suffix, stem, 0) == 0
			       ? find_named_beside(caller, root, draft->path)
			       : NULL;
	while (*suffix && (suffix == stem || fnmatch(form->suffix, suffix, FNM_EXTMATCH) != 0))
		suffix++;
	char *path = mem_printf("%.*s%.*s", folder_len, draft->path, (int)(suffix - stem), stem);
	if (*suffix && fnmatch(form->stem, path + folder_len, 0) == 0 && !text_ends(path, "/.") &&
	    !text_ends(path, "/.."))
		return path;
	free(path);
	return NULL;
}

char *caller_draft_of(const struct caller *caller, int root, const struct pinned_path *draft,
		      bool *certain)
{
	char *path = NULL;

	for (size_t i = 0; !path && i < COUNT_OF(draft_forms); i++) {
		const struct draft_form *form = &draft_forms[i];

		*certain = form->program[0];
		if (text_starts(caller->program, form->program) &&
		    text_starts(draft->name, form->prefix))
			path = saved_file(form, caller, root, draft);
	}
	return path;
}
