#include "sandbox/supervisor/broker/caller.h"

#include "policy/base/real_path.h"
#include "policy/known/git.h"
#include "sandbox/supervisor/asker_client.h"
#include "sandbox/supervisor/process.h"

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
	return git_is_program(caller->program);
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

bool caller_works_in_cwd(const struct caller *caller)
{
	return caller_is_git(caller) || text_list_has("tar bsdtar unzip cpio", caller->program);
}

struct habit caller_find_habit(const struct caller *caller, struct asker_client *asker, int root,
			       const struct pinned_path *created)
{
	struct message message = { .kind = ASKER_HABITS };

	message_add_text(&message, caller->program);
	message_add_text(&message, caller->subcommand);
	message_add_texts(&message, caller->argv.items);
	message_add_text(&message, created->path);
	(void)!asker_client_call(asker, &message, ERROR_IGNORED);
	struct habit habit = { .only_tries = message_take_flag(&message) };
	const char *name = message_take_text(&message);
	habit.certain = message_take_flag(&message);
	if (name && !strchr(name, '/'))
		habit.saved = *name ? mem_printf("%.*s%s", (int)(created->name - created->path),
						 created->path, name)
				    : find_named_beside(caller, root, created->path);
	message_release(&message);
	return habit;
}
