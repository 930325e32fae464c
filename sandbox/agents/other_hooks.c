/*
 * The other hooks in the user's settings. They run inside the sandbox with the agent, so their
 * programs become read-only, and two known tools, Kontext and Numbat, get what they need to work.
 * No program is run to find them, and nothing is installed.
 */
#include "policy/shell/script.h"
#include "sandbox/agents/adapter.h"

/* An absolute path, or one in the home folder as a hook's command spells it; else NULL. */
static char *hook_path(const char *word)
{
	static const char *const homes[] = { "~/", "$HOME/", "${HOME}/" };

	for (size_t i = 0; i < COUNT_OF(homes); i++)
		if (text_starts(word, homes[i]))
			return path_in_home(word + strlen(homes[i]));
	return word[0] == '/' ? path_resolve(NULL, word) : NULL;
}

static void protect(struct agent *agent, const char *path)
{
	if (strlist_has(&agent->preset.controls, path))
		return;
	strlist_add(&agent->preset.readable, path);
	strlist_add(&agent->preset.controls, path);
}

static int kontext_grant(struct agent *agent, const struct strlist *words, struct error *err)
{
	char folder[64], path[96];
	struct stat file;

	(void)words;
	snprintf(folder, sizeof(folder), "/tmp/kontext-managed-observe-%u", getuid());
	snprintf(path, sizeof(path), "%s/kontext.sock", folder);
	if (lstat(path, &file) < 0 || !S_ISSOCK(file.st_mode) || file.st_uid != getuid())
		return error_set(err, "its daemon has no socket of yours at %s; try kontext doctor",
				 path);
	strlist_add_once(&agent->preset.sockets, path);
	protect(agent, folder);
	return 0;
}

static int numbat_open(struct agent *agent, const char *word, bool writes, struct error *err)
{
	char *path = hook_path(word);
	struct stat file;
	int rc = 0;

	if (!path) {
		rc = error_set(err, "its path %s is not absolute", word);
	} else if (!writes) {
		protect(agent, path);
	} else if (lstat(path, &file) == 0 && !S_ISREG(file.st_mode)) {
		rc = error_set(err, "%s is not a regular file", path);
	} else if (!strlist_has(&agent->preset.writable, path)) {
		file_edits_touch(&agent->files, path);
		strlist_add(&agent->preset.writable, path);
	}
	free(path);
	return rc;
}

static int numbat_grant(struct agent *agent, const struct strlist *words, struct error *err)
{
	const char *state = "~/.numbat/state.db", *output = NULL, *value;

	for (size_t i = 1; i < words->count; i++) {
		if ((value = adapter_option_value(words->items, &i, "--output", 0)) &&
		    strstr(value, "http"))
			return error_set(err, "it delivers over HTTP, which the sandbox does not "
					      "pass; set it to write a file");
		if ((value = adapter_option_value(words->items, &i, "--rules-dir", 0)) &&
		    numbat_open(agent, value, false, err) < 0)
			return -1;
		if ((value = adapter_option_value(words->items, &i, "--output-file", 0)))
			output = value;
		if ((value = adapter_option_value(words->items, &i, "--state-db", 0)))
			state = value;
	}
	if (output && numbat_open(agent, output, true, err) < 0)
		return -1;
	return numbat_open(agent, state, true, err);
}

/* A product whose hook needs more than its program. */
struct hook_tool {
	const char *name;
	int (*grant)(struct agent *agent, const struct strlist *words, struct error *err);
	bool required;
	bool found;
	struct error fault; /* has text if its hook cannot work */
};

struct hook_scan {
	const char *folder; /* the agent's, or NULL */
	struct agent *agent;
	struct hook_tool kontext, numbat;
};

static void grant(struct hook_tool *tool, struct agent *agent, const struct strlist *words)
{
	char *program = hook_path(words->items[0]);

	tool->found = true;
	if (program && access(program, X_OK) < 0) {
		error_fill(&tool->fault, -1, "cannot run %s", program);
	} else {
		if (program)
			protect(agent, program);
		tool->grant(agent, words, &tool->fault);
	}
	free(program);
}

static void scan_command(struct hook_scan *scan, const struct strlist *words)
{
	for (size_t i = 0; scan->folder && i < words->count; i++) {
		char *path = hook_path(words->items[i]);
		struct stat file;

		/* A script in the agent's writable folder also runs when there is no sandbox. */
		if (path && path_within(path, scan->folder) && stat(path, &file) == 0 &&
		    S_ISREG(file.st_mode) &&
		    ((file.st_mode & S_IXUSR) || i <= 1) /* run by itself, or by an interpreter */)
			protect(scan->agent, path);
		free(path);
	}
	if (words->count && text_is(path_name(words->items[0]), "kontext") &&
	    text_is(words->items[1], "hook"))
		grant(&scan->kontext, scan->agent, words);
	if (words->count && strlist_has(words, "--installed-by=numbat"))
		grant(&scan->numbat, scan->agent, words);
}

static void scan_handler(struct hook_scan *scan, const json_t *handler)
{
	const json_t *args = json_object_get(handler, "args");
	struct strlist words = STRLIST_INIT;
	struct script script;

	if (args) {
		strlist_add(&words, jsonx_get_text(handler, "command"));
		jsonx_add_texts(&words, args);
		scan_command(scan, &words);
		strlist_release(&words);
		return;
	}
	script_init(&script, jsonx_get_text(handler, "command"), NULL, NULL);
	for (const struct part *part = script.parts; part; part = part->next) {
		for (size_t i = 0; i < part->words.count; i++)
			strlist_add(&words, part_word(part, i));
		scan_command(scan, &words);
		strlist_release(&words);
	}
	script_release(&script);
}

static json_t *read_constant(const char *source, const char *declaration)
{
	const char *at = strstr(source, declaration);

	return at ? json_loads(at + strlen(declaration), JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK,
			       NULL)
		  : NULL;
}

/* Numbat's OpenCode plugin declares its program and arguments as two constants. */
static void scan_plugin(struct hook_scan *scan, const char *path)
{
	struct buf source = BUF_INIT;
	json_t *handler = NULL;

	if (buf_read_file(&source, path, FILE_EDITS_MAX_BYTES, ERROR_IGNORED) == 0)
		handler = json_pack("{so*so*}", "command",
				    read_constant(buf_text(&source), "const NUMBAT_BIN = "), "args",
				    read_constant(buf_text(&source), "const EXTRA_ARGS = "));
	if (jsonx_get_text(handler, "command"))
		scan_handler(scan, handler);
	json_decref(handler);
	buf_release(&source);
}

static int report(const struct hook_tool *tool, struct agent *agent, struct error *err)
{
	const char *name = tool->name, *fault = tool->fault.text;

	if (tool->required && !tool->found)
		return error_set(err,
				 "--%s: the agent's settings have no such hook; run approvd "
				 "integrations setup %s --agent %s",
				 name, name, agent->name);
	if (tool->required && fault[0])
		return error_set(err, "--%s: %s", name, fault);
	if (tool->found)
		strlist_take(&agent->notes,
			     fault[0] ? mem_printf("the %s hook will not work: %s", name, fault)
				      : mem_printf("keeping the %s hook", name));
	return 0;
}

int other_hooks_apply(const struct preset *preset, struct agent *agent,
		      const struct agent_request *request, struct error *err)
{
	struct hook_scan scan = { preset->folder,
				  agent,
				  { "kontext", kontext_grant, .required = request->kontext },
				  { "numbat", numbat_grant, .required = request->numbat } };
	struct strlist plugins = STRLIST_INIT;

	for (size_t i = 0; i < json_array_size(preset->handlers); i++)
		scan_handler(&scan, json_array_get(preset->handlers, i));
	preset_add_paths(preset, "plugins", &plugins);
	for (size_t i = 0; i < plugins.count; i++)
		scan_plugin(&scan, plugins.items[i]);
	strlist_release(&plugins);
	return report(&scan.kontext, agent, err) < 0 ? -1 : report(&scan.numbat, agent, err);
}
