#include "sandbox/inspector/habits.h"

#include "policy/action.h"
#include "policy/base/real_path.h"
#include "policy/known/git.h"
#include "sandbox/backend/trap.h"
#include "sandbox/inspector/inspector_protocol.h"

#include <fnmatch.h>

/* Beyond these only the last argument is read, so that a long list of files takes linear time. */
enum { MAX_NAMING_WORDS = 256 };
/* To name so many files in one folder is to name the folder, or each would be a review. */
enum { MANY_NEIGHBOURS = 30 };

/* A program that is about to make or change a file. */
struct attempt {
	int root; /* the sandbox's */
	const char *program;
	const char *subcommand;
	struct strlist argv;
	const char *cwd;        /* or NULL */
	struct strlist command; /* the highest program of its command */
	const char *path;
	enum file_op op;
	enum call_kind call;
	bool is_folder;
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
	{ "codex", NULL, "--version", "*/.codex/tmp*" },
	{ "node", NULL, "--version", "*/.gemini*" },
	{ "less", NULL, NULL, "*lesshs?" },
	{ "wget", NULL, NULL, "*/.wget-hsts" },
	/* Without this trial file vim writes in place, and does not rename the original away. */
	{ "vim", NULL, NULL, "*/4913" },
	{ "vim", NULL, NULL, "/var/tmp/*.sw?" },
};

/* These carry a __pycache__ along as data, and fail without it. */
static const char copiers[] = "cp mv mkdir tar bsdtar unzip cpio rsync";

/* Any other program may go on to another operation on the same files. */
static const char one_operation[] = "rm rmdir unlink shred find chmod chgrp chown touch";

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

/* The path that an argument may name, or NULL. */
static char *resolve_word(const struct attempt *attempt, size_t index, bool follow)
{
	const char *word = attempt->argv.items[index];
	char *text, *path;

	if (index >= MAX_NAMING_WORDS && index != attempt->argv.count - 1)
		return NULL;
	if (word[0] == '-') {
		word = strchr(word, '=');
		if (!word++)
			return NULL;
	}
	if (!word[0] || (word[0] != '/' && (!attempt->cwd || attempt->cwd[0] != '/')))
		return NULL;
	text = mem_printf("%s/%s", word[0] == '/' ? "" : attempt->cwd, word);
	path = real_path_in_root(attempt->root, text, follow);
	free(text);
	return path;
}

static bool is_beside(const char *named, const char *path)
{
	const size_t folder_len = (size_t)(path_name(path) - path);

	return named && (size_t)(path_name(named) - named) == folder_len &&
	       strncmp(named, path, folder_len) == 0;
}

/* The length of the longest leading part of the path, itself included, that the program names. */
static size_t find_named(const struct attempt *attempt)
{
	const char *path = attempt->path;
	size_t longest = 0, neighbours = 0;

	for (size_t i = 1; i < attempt->argv.count; i++) {
		char *named = resolve_word(attempt, i, true);

		if (named && path_within(path, named) && strlen(named) > longest)
			longest = strlen(named);
		neighbours += is_beside(named, path);
		free(named);
	}
	if (neighbours >= MANY_NEIGHBOURS)
		return (size_t)(path_name(path) - path) - 1;
	/* These fill their working folder without naming it. */
	if (!longest && attempt->cwd && path_within(path, attempt->cwd) &&
	    (git_is_program(attempt->program) ||
	     text_list_has("tar bsdtar unzip cpio", attempt->program)))
		return strlen(attempt->cwd);
	return longest;
}

/* The last path in the same folder as the file that the arguments name, or NULL. */
static char *find_named_beside(const struct attempt *attempt)
{
	for (size_t i = attempt->argv.count; i-- > 1;) {
		char *named = resolve_word(attempt, i, false);

		if (is_beside(named, attempt->path))
			return named;
		free(named);
	}
	return NULL;
}

static bool is_optional(const struct attempt *attempt)
{
	/* A local clone links to the original's objects if it can, and else copies them. */
	if (attempt->op != FILE_CREATE)
		return attempt->call == CALL_LINK && git_is_program(attempt->program);
	if (text_list_has(copiers, attempt->program))
		return false;
	for (size_t i = 0; i < COUNT_OF(optional_writes); i++) {
		const struct optional_write *row = &optional_writes[i];

		if (text_starts(attempt->program, row->program) &&
		    fnmatch(row->path, attempt->path, 0) == 0 &&
		    (!row->subcommand || text_is(attempt->subcommand, row->subcommand)) &&
		    (!row->option || strlist_has(&attempt->argv, row->option)))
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

static void add_draft(struct message *answer, const struct attempt *attempt)
{
	const char *draft = path_name(attempt->path);
	bool certain = false;
	char *name = NULL;

	for (size_t i = 0; attempt->op == FILE_CREATE && !name && i < COUNT_OF(draft_forms); i++) {
		const struct draft_form *form = &draft_forms[i];

		certain = form->program[0];
		if (text_starts(attempt->program, form->program) &&
		    text_starts(draft, form->prefix))
			name = saved_name(form, draft);
	}
	if (name && !*name) {
		free(name);
		name = find_named_beside(attempt);
	}
	message_add_text(answer, name ? path_name(name) : NULL);
	message_add_int(answer, certain);
	free(name);
}

static bool is_installing(const struct strlist *argv)
{
	for (size_t i = 1; i < argv->count; i++)
		if (text_list_has("install --install", argv->items[i]))
			return text_list_has("make gmake cmake ninja meson",
					     path_name(argv->items[0]));
	return false;
}

/* The length of the folder above the first bin, lib or the like that is, or leads to, the path. */
static size_t find_prefix(const char *path)
{
	char *folder = mem_printf("%s/", path);
	size_t len = 0;

	for (const char *slash = folder; !len && (slash = strchr(slash + 1, '/'));)
		if (text_list_matches(
			    "/bin/* /sbin/* /lib/* /lib64/* /libexec/* /include/* /share/*", slash))
			len = (size_t)(slash - folder);
	free(folder);
	return len;
}

/* As in `install a b DIR` and `rm -f DIR/a`, but not in `rm -r DIR` or `find DIR -name a`. */
static bool clears_the_way(const struct attempt *attempt)
{
	const bool only_removes = text_list_has(one_operation, attempt->program);
	bool named = false;

	for (size_t i = 1; i < attempt->argv.count && !named; i++) {
		if (!text_is(path_name(attempt->argv.items[i]), path_name(attempt->path)))
			continue;
		char *path = only_removes ? resolve_word(attempt, i, false) : NULL;
		named = !only_removes || text_is(path, attempt->path);
		free(path);
	}
	return named || text_list_has("cp tar bsdtar unzip cpio", attempt->program);
}

/* husky writes all its stubs anew at each install. */
static size_t find_rewritten_folder(const char *path)
{
	const char *stubs = strstr(path, "/.husky/_/");

	return stubs ? (size_t)(stubs - path) + strlen("/.husky/_") : 0;
}

/* To remove more than a file that is in the way is no part of an install. */
static void add_install(struct message *answer, const struct attempt *attempt, size_t named)
{
	const size_t prefix = is_installing(&attempt->command) && !git_is_program(attempt->program)
				      ? find_prefix(attempt->path)
				      : 0;
	enum file_op op = attempt->op;

	if (op == FILE_DELETE && !attempt->is_folder && clears_the_way(attempt))
		op = FILE_WRITE;
	else if (op == FILE_METADATA && attempt->is_folder)
		op = FILE_CREATE;
	message_add_int(answer, op == FILE_DELETE && named > prefix ? 0 : (int64_t)prefix);
	message_add_int(answer, op);
}

static void add_habit(struct message *answer, const struct attempt *attempt)
{
	const bool only_tries = is_optional(attempt), is_git = git_is_program(attempt->program);
	const size_t named = only_tries ? 0 : find_named(attempt);

	add_draft(answer, attempt);
	message_add_int(answer, only_tries);
	message_add_int(answer, is_git);
	message_add_int(answer,
			!is_git && !text_list_has(one_operation, attempt->program) &&
				(attempt->op != FILE_DELETE || attempt->call == CALL_UNLINK));
	message_add_int(answer, (int64_t)named);
	message_add_int(answer, (int64_t)find_rewritten_folder(attempt->path));
	add_install(answer, attempt, named);
}

int habits_answer(struct message *request, int socket, struct error *err)
{
	struct attempt attempt = { .root = request->fds[0] };
	struct message answer = { .kind = INSPECT_HABITS };

	attempt.program = message_take_text(request);
	attempt.subcommand = message_take_text(request);
	message_take_texts(request, &attempt.argv);
	attempt.cwd = message_take_text(request);
	message_take_texts(request, &attempt.command);
	attempt.path = message_take_text(request);
	attempt.op = (enum file_op)message_take_int(request, 0, COUNT_OF(action_op_names) - 1);
	attempt.call = (enum call_kind)message_take_int(request, 0, INT_MAX);
	attempt.is_folder = message_take_flag(request);
	int rc = message_check(request, err);
	if (rc == 0) {
		add_habit(&answer, &attempt);
		rc = message_send(socket, &answer, err);
	}
	message_release(&answer);
	strlist_release(&attempt.argv);
	strlist_release(&attempt.command);
	return rc;
}
