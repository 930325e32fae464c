/* For agents that load JavaScript: one file, of a plugin and adapters/hook_client.js. */
#include "embedded/sandbox.h"
#include "sandbox/agents/adapter.h"

#define HOOK_DECLARATION "const HOOK = "

static void add_client(struct buf *text, const struct strlist *hook, int64_t timeout_s)
{
	const char *client = strchr(embedded_sandbox_agents_adapters_hook_client_js, '\n') + 1;
	const char *value = strstr(client, HOOK_DECLARATION) + strlen(HOOK_DECLARATION);
	const char *rest = strchr(value, ';');
	json_t *call = json_pack("{sosI}", "argv", jsonx_texts(hook->items), "timeout",
				 (json_int_t)timeout_s);

	buf_add(text, client, (size_t)(value - client));
	jsonx_dump(text, call);
	buf_add(text, rest, (size_t)(strstr(rest, "\nexport ") - rest));
	json_decref(call);
}

char *plugin_make_text(const char *source, const struct strlist *hook, int64_t timeout_s)
{
	const char *import = strstr(source, "/hook_client.js\";"), *rest = strchr(import, '\n');
	struct buf text = BUF_INIT;

	while (!text_starts(import, "\nimport "))
		import--;
	buf_add(&text, source, (size_t)(import + 1 - source));
	add_client(&text, hook, timeout_s);
	buf_add_text(&text, rest + 1);
	return buf_take(&text);
}

char *plugin_join(const char *const *sources)
{
	struct strlist imports = STRLIST_INIT;
	struct buf text = BUF_INIT;

	for (const char *const *source = sources; *source; source++) {
		char *copy = mem_strdup(*source);

		for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
			bool is_import = text_starts(line, "import ");
			bool is_client = source == sources && strstr(line, "/hook_client.js");

			if (text_starts(line, "export {") || strlist_has(&imports, line) ||
			    (is_import && strstr(line, " from \".") && !is_client))
				continue;
			if (is_import)
				strlist_add(&imports, line);
			buf_printf(&text, "%s%s", line, rest ? "\n" : "");
		}
		free(copy);
	}
	strlist_release(&imports);
	return buf_take(&text);
}

int plugin_plan_install(struct file_edits *edits, const char *folder, const char *name,
			const char *source, const struct strlist *hook, struct error *err)
{
	char *path = path_resolve(folder, name);
	struct file_edit *edit = file_edits_open(edits, path, err);
	int rc = edit ? 0 : -1;

	if (edit && edit->before && !strstr(edit->before, HOOK_DECLARATION))
		rc = error_set(err, "%s is not approvd's plugin; move it away", path);
	else if (edit)
		file_edit_set(edit,
			      hook ? plugin_make_text(source, hook, HOOK_INSTALL_TIMEOUT_S) : NULL);
	free(path);
	return rc;
}
