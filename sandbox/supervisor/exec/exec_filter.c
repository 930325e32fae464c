#include "sandbox/supervisor/exec/exec_filter.h"

#include "policy/base/program.h"
#include "policy/base/real_path.h"
#include "policy/known/programs.h"

/* An interpreter's script is looked for among so many of its arguments. */
enum { SCRIPT_MAX_POSITION = 32 };

struct ruled_program {
	struct strlist spellings; /* of its name in the rules, with or without a folder */
	bool alone;               /* a rule has no second word */
	struct map seconds;       /* the second words of the other rules */
};

struct exec_filter {
	pthread_mutex_t lock;
	struct map by_name;
	/* Each spelling, by where it leads from the workspace or on the launcher's PATH. */
	struct map by_file;
	const char *cwd;
};

/* One search of the filter. */
struct picking {
	const struct exec_filter *filter;
	const struct exec *exec;
	json_t *commands;
};

struct exec_filter *exec_filter_new(const char *cwd)
{
	struct exec_filter *filter = mem_alloc(sizeof(*filter));

	filter->cwd = cwd;
	pthread_mutex_init(&filter->lock, NULL);
	return filter;
}

static void ruled_program_free(void *value)
{
	struct ruled_program *program = value;

	map_release(&program->seconds, NULL);
	strlist_release(&program->spellings);
	free(program);
}

static void spellings_free(void *value)
{
	strlist_release(value);
	free(value);
}

void exec_filter_free(struct exec_filter *filter)
{
	if (!filter)
		return;
	map_release(&filter->by_name, ruled_program_free);
	map_release(&filter->by_file, spellings_free);
	pthread_mutex_destroy(&filter->lock);
	free(filter);
}

static char *file_on_path(const char *name)
{
	char *found = program_find(name, getenv("PATH"), "/");
	char *file = found ? realpath(found, NULL) : NULL;

	free(found);
	return file;
}

void exec_filter_add(struct exec_filter *filter, const char *program, const char *second)
{
	pthread_mutex_lock(&filter->lock);
	struct ruled_program *ruled =
		map_get_or_add(&filter->by_name, path_name(program), sizeof(*ruled));
	if (!strlist_has(&ruled->spellings, program)) {
		char *file = strchr(program, '/') ? real_path_of(filter->cwd, program)
						  : file_on_path(program);

		strlist_add(&ruled->spellings, program);
		if (file)
			strlist_add(map_get_or_add(&filter->by_file, file, sizeof(struct strlist)),
				    program);
		free(file);
	}
	if (second)
		map_put(&ruled->seconds, second, ruled);
	ruled->alone |= !second;
	pthread_mutex_unlock(&filter->lock);
}

bool exec_filter_is_empty(struct exec_filter *filter)
{
	pthread_mutex_lock(&filter->lock);
	bool empty = filter->by_name.count == 0;
	pthread_mutex_unlock(&filter->lock);
	return empty;
}

/* Tries the command that is program, then second unless it is NULL, then the words from rest on. */
static void try_command(struct picking *picking, const char *program, const char *second,
			size_t rest)
{
	const struct ruled_program *ruled = map_get(&picking->filter->by_name, path_name(program));
	const struct strlist *argv = &picking->exec->argv;
	bool picked = ruled && (ruled->alone || (second && map_get(&ruled->seconds, second)));

	/* Options may stand before the subcommand, so it can be any word. */
	for (size_t i = rest; ruled && !picked && i < argv->count; i++)
		picked = map_get(&ruled->seconds, argv->items[i]);
	if (!picked)
		return;
	json_t *words = jsonx_texts(argv->items + rest);
	if (second)
		json_array_insert_new(words, 0, jsonx_text(second));
	json_array_insert_new(words, 0, jsonx_text(program));
	if (!picking->commands)
		picking->commands = json_array();
	json_array_append_new(picking->commands, words);
}

static void try_name(struct picking *picking, const char *program, size_t rest)
{
	try_command(picking, program, NULL, rest);
	if (text_starts(path_name(program), "git-"))
		try_command(picking, "git", path_name(program) + strlen("git-"), rest);
}

/* One file can be many programs, as busybox is. Each of those is on the PATH under its own name. */
static void try_file(struct picking *picking, const char *path, const char *file, size_t rest)
{
	const struct strlist *ruled = file ? map_get(&picking->filter->by_file, file) : NULL;

	try_name(picking, path, rest);
	if (file && !text_is(file, path))
		try_name(picking, file, rest);
	for (size_t i = 0; ruled && i < ruled->count; i++) {
		const char *spelling = ruled->items[i];
		const bool same_name = text_is(path_name(spelling), path_name(path));
		char *own = same_name ? NULL : file_on_path(path_name(path));

		if (same_name ? strchr(spelling, '/') != NULL : !text_is(own, file))
			try_name(picking, spelling, rest);
		free(own);
	}
}

/* Whether an option takes a value is not known, so the word after one is tried and passed over. */
static void try_scripts(struct picking *picking, int root)
{
	const struct exec *exec = picking->exec;

	for (size_t at = 1; at < exec->argv.count && at <= SCRIPT_MAX_POSITION; at++) {
		const char *word = exec->argv.items[at];

		if (text_starts(word, "-m"))
			try_name(picking, word + strlen("-m"), at + 1);
		if (word[0] == '-')
			continue;
		char *file = exec_resolve(exec, word, root);
		try_file(picking, word, file, at + 1);
		free(file);
		if (at == 1 || exec->argv.items[at - 1][0] != '-')
			break;
	}
}

json_t *exec_filter_pick(struct exec_filter *filter, const struct exec *exec, int root)
{
	struct picking picking = { filter, exec, NULL };

	pthread_mutex_lock(&filter->lock);
	if (filter->by_name.count) {
		if (!text_is(exec->argv.items[0], exec->path))
			try_name(&picking, exec->argv.items[0], 1);
		try_file(&picking, exec->path, exec->file, 1);
		if (!exec_shell_line(exec) &&
		    programs_is_interpreter(path_name(exec->file ? exec->file : exec->path)))
			try_scripts(&picking, root);
	}
	pthread_mutex_unlock(&filter->lock);
	return picking.commands;
}
