#include "sandbox/supervisor/broker/caller.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/real_path.h"
#include "policy/base/text.h"
#include "sandbox/supervisor/process.h"

/* Beyond these only the last argument is read, so that a long list of files takes linear time. */
enum { MAX_NAMING_WORDS = 256 };
/* To name so many files in one folder is to name the folder, or each would be a review. */
enum { MANY_NEIGHBOURS = 30 };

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

/* The path that an argument may name, or NULL. */
static char *resolve_word(const struct caller *caller, const struct view *view, size_t index,
			  bool follow)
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
	path = real_path_in_root(view->root, text, follow);
	free(text);
	return path;
}

static bool is_beside(const char *named, const char *path)
{
	const size_t folder_len = (size_t)(path_name(path) - path);

	return named && (size_t)(path_name(named) - named) == folder_len &&
	       strncmp(named, path, folder_len) == 0;
}

size_t caller_names(const struct caller *caller, const struct view *view, const char *path)
{
	size_t longest = 0, neighbours = 0;

	for (size_t i = 1; i < caller->argv.count; i++) {
		char *named = resolve_word(caller, view, i, true);

		if (named && path_within(path, named) && strlen(named) > longest)
			longest = strlen(named);
		neighbours += is_beside(named, path);
		free(named);
	}
	return neighbours >= MANY_NEIGHBOURS ? (size_t)(path_name(path) - path) - 1 : longest;
}

char *caller_names_beside(const struct caller *caller, const struct view *view, const char *path)
{
	for (size_t i = caller->argv.count; i-- > 1;) {
		char *named = resolve_word(caller, view, i, false);

		if (is_beside(named, path))
			return named;
		free(named);
	}
	return NULL;
}
