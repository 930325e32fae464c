#include "sandbox/agents/startup.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"

bool startup_ends(char *const *args, size_t i)
{
	return !args[i] || text_is(args[i], "--");
}

const char *startup_value(char *const *args, size_t *i, const char *name, char letter)
{
	const char *word = args[*i], *rest;

	if (letter && word[0] == '-' && word[1] == letter)
		rest = word + 2;
	else if (text_starts(word, name) && strchr("=", word[strlen(name)]))
		rest = word + strlen(name);
	else
		return NULL;
	if (*rest)
		return rest + (*rest == '=');
	return args[*i + 1] ? args[++*i] : NULL;
}

static bool is_listed(const char *word, size_t len, const char *names)
{
	while (*names) {
		size_t name_len = strcspn(names, " ");

		if (name_len == len && strncmp(names, word, len) == 0)
			return true;
		names += name_len + (names[name_len] == ' ');
	}
	return false;
}

const char *startup_find(const struct startup *startup, const char *names)
{
	for (size_t i = 0; !startup_ends(startup->args, i); i++)
		if (is_listed(startup->args[i], strcspn(startup->args[i], "="), names))
			return startup->args[i];
	return NULL;
}

void startup_add_operands(const struct startup *startup, const char *valued,
			  struct strlist *operands)
{
	char *const *args = startup->args;
	size_t i;

	for (i = 0; !startup_ends(args, i); i++) {
		if (args[i][0] != '-')
			strlist_add(operands, args[i]);
		else if (args[i + 1] && is_listed(args[i], strlen(args[i]), valued))
			i++;
	}
	if (args[i])
		strlist_add_all(operands, args + i + 1);
}

int startup_refuse(const struct startup *startup, const char *names, struct error *err)
{
	const char *option = startup_find(startup, names);

	if (option)
		return error_set(err, "%s %s would run without approvd's hook; leave it out",
				 startup->agent->name, option);
	return 0;
}

const char *startup_add_file(struct startup *startup, const char *ending, const char *text,
			     struct error *err)
{
	char *folder = path_state("agents"), *path, hex[HASH_HEX_SIZE];
	struct file_edit *edit;

	hash_bytes(text, strlen(text), hex);
	path = mem_printf("%s/%s-%.16s.%s", folder, startup->agent->name, hex, ending);
	free(folder);
	strlist_take(&startup->agent->preset.readable, path);
	edit = file_edits_open(&startup->agent->files, path, err);
	if (!edit)
		return NULL;
	file_edit_set(edit, mem_strdup(text));
	return edit->path;
}

char *startup_program(void)
{
	char *path = realpath("/proc/self/exe", NULL);

	return path ? path : mem_strdup("approvd");
}
