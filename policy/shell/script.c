#include "policy/shell/script.h"

#include "policy/shell/walker.h"

static void walk_argv(struct walker *walker, const json_t *argv)
{
	struct words words = { 0 };
	size_t bytes = 0;

	for (size_t i = 0; i < json_array_size(argv); i++) {
		const json_t *item = json_array_get(argv, i);

		bytes += json_string_length(item);
		expand_add(walker, &words, (struct word){ json_string_value(item), 0 });
	}
	if (bytes > SCRIPT_MAX_BYTES)
		walker->script->error = SCRIPT_TOO_LARGE;
	wrapper_run_words(walker, words.items, words.count);
}

static void release_sink(void *sink)
{
	buf_release(&((struct sink *)sink)->text);
}

void script_init_action(struct script *script, const struct action *action,
			const struct strlist *wrappers)
{
	struct walker walker = { .script = script,
				 .arena = &script->arena,
				 .wrappers = wrappers,
				 .link = &script->parts,
				 .depth = SCRIPT_MAX_DEPTH };

	*script = (struct script){ 0 };
	scope_change_folder(&walker, action->cwd ? &(struct word){ action->cwd, 0 } : NULL);
	if (action->argv)
		walk_argv(&walker, action->argv);
	else if (action->shell && strlen(action->shell) > SCRIPT_MAX_BYTES)
		script->error = SCRIPT_TOO_LARGE;
	else if (action->shell)
		walk_code(&walker, (struct word){ action->shell, 0 });
	command_walk_dormant(&walker);
	map_release(&walker.files, release_sink);
	buf_release(&walker.spare);
}

void script_init(struct script *script, const char *text, const char *cwd,
		 const struct strlist *wrappers)
{
	script_init_action(script, &(struct action){ .shell = text, .cwd = cwd }, wrappers);
}

bool script_is_for_shell(const char *text)
{
	size_t len = strcspn(text, "\r\n");

	return !text_starts(text, "#!") || memmem(text, len, "sh ", 3) ||
	       text_starts(text + len - 2, "sh");
}

void script_release(struct script *script)
{
	arena_release(&script->arena);
	*script = (struct script){ 0 };
}
