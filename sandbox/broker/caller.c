#include "sandbox/broker/caller.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/supervisor/process.h"

/* Beyond these only the last argument is read, so that a long list of files takes linear time. */
enum { MAX_NAMING_WORDS = 256 };

static const struct attempt {
	const char *program;    /* the start of its name */
	const char *subcommand; /* or NULL */
	const char *option;     /* or NULL */
	const char *path;       /* a part of the path */
} attempts[] = {
	{ "python", NULL, NULL, "/__pycache__" },
	{ "pypy", NULL, NULL, "/__pycache__" },
	{ "git", "status", NULL, "/index.lock" },
	{ "git", "diff", NULL, "/index.lock" },
	{ "git", "describe", NULL, "/index.lock" },
	{ "git", "maintenance", "--auto", "/maintenance.lock" },
	{ "less", NULL, NULL, "lesshs" },
	{ "wget", NULL, NULL, "/.wget-hsts" },
};

void caller_init(struct caller *caller, pid_t thread)
{
	char *file = process_link(thread, "exe");

	*caller = (struct caller){
		.program = mem_strdup(file ? path_name(file) : ""),
		.cwd = process_link(thread, "cwd"),
	};
	process_argv(thread, &caller->argv);
	free(file);
}

void caller_release(struct caller *caller)
{
	strlist_release(&caller->argv);
	free(caller->program);
	free(caller->cwd);
}

bool caller_is_git(const struct caller *caller)
{
	return text_is(caller->program, "git") || text_starts(caller->program, "git-");
}

static const char *subcommand(const struct strlist *argv)
{
	static const char *const with_value[] = { "-C", "-c", "--git-dir", "--work-tree" };

	for (size_t i = 1; i < argv->count; i++) {
		if (argv->items[i][0] != '-')
			return argv->items[i];
		i += text_index(argv->items[i], with_value, COUNT_OF(with_value)) >= 0;
	}
	return NULL;
}

bool caller_only_tries(const struct caller *caller, const struct call *call,
		       const struct need *need)
{
	/* A local clone links to the original's objects if it can, and else copies them. */
	if (call->kind == CALL_LINK && need->op == FILE_WRITE && caller_is_git(caller))
		return true;
	for (size_t i = 0; need->op == FILE_CREATE && i < COUNT_OF(attempts); i++) {
		const struct attempt *row = &attempts[i];

		if (text_starts(caller->program, row->program) &&
		    strstr(need->place->path, row->path) &&
		    (!row->subcommand || text_is(subcommand(&caller->argv), row->subcommand)) &&
		    (!row->option || strlist_has(&caller->argv, row->option)))
			return true;
	}
	return false;
}

static char *resolve_word(const struct caller *caller, const struct view *view, const char *word)
{
	char *text, *path;

	if (word[0] == '-') {
		word = strchr(word, '=');
		if (!word++)
			return NULL;
	}
	if (!word[0] || (word[0] != '/' && (!caller->cwd || caller->cwd[0] != '/')))
		return NULL;
	text = mem_printf("%s/%s", word[0] == '/' ? "" : caller->cwd, word);
	path = view_resolve(view, text, true);
	free(text);
	return path;
}

size_t caller_names(const struct caller *caller, const struct view *view, const char *path)
{
	const size_t count = caller->argv.count;
	size_t longest = 0;

	for (size_t i = 1; i < count; i++) {
		char *named = i < MAX_NAMING_WORDS || i == count - 1
				      ? resolve_word(caller, view, caller->argv.items[i])
				      : NULL;

		if (named && path_within(path, named) && strlen(named) > longest)
			longest = strlen(named);
		free(named);
	}
	return longest;
}
