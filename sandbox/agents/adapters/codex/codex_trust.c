#include "sandbox/agents/adapters/codex/codex.h"

static void add_record(json_t *records, const json_t *groups, int at, const char *source,
		       const char *event)
{
	json_t *identity = json_deep_copy(json_array_get(groups, (size_t)at));
	struct buf name = BUF_INIT, text = BUF_INIT;
	char hex[HASH_HEX_SIZE], *key;

	/* Here PreToolUse is spelled pre_tool_use. */
	for (const char *c = event; *c; c++)
		buf_printf(&name, "%s%c", c > event && isupper(*c) ? "_" : "", tolower(*c));
	jsonx_set_text(identity, "event_name", name.data);
	json_object_set_new(json_array_get(json_object_get(identity, "hooks"), 0), "async",
			    json_false());
	jsonx_dump_sorted(&text, identity);
	hash_bytes(text.data, text.len, hex);
	key = mem_printf("%s:%s:%d:0", source, name.data, at);
	json_object_set_new(records, key, json_sprintf("sha256:%s", hex));
	free(key);
	buf_release(&name);
	buf_release(&text);
	json_decref(identity);
}

json_t *codex_trust_records(const json_t *settings, const char *source)
{
	json_t *records = json_object(), *hooks = json_object_get(settings, "hooks");

	for (const struct event_type *type = event_types; type->name; type++) {
		int at = hook_install_find(settings, type);

		if (at >= 0)
			add_record(records, json_object_get(hooks, type->name), at, source,
				   type->name);
	}
	return records;
}

static void add_header(struct buf *out, const char *key)
{
	buf_add_text(out, "[hooks.state.");
	jsonx_quote(out, key);
	buf_add_char(out, ']');
}

static bool opens_record(const char *line, json_t *records)
{
	struct buf header = BUF_INIT;
	bool opens = false;
	const char *key;
	json_t *hash;

	json_object_foreach (records, key, hash) {
		buf_set_len(&header, 0);
		add_header(&header, key);
		opens |= text_starts(line, header.data);
	}
	buf_release(&header);
	return opens;
}

static void drop_blank_line(struct buf *text)
{
	if (text_ends(buf_text(text), "\n\r\n") || text_is(text->data, "\r\n"))
		buf_set_len(text, text->len - 2);
	else if (text_ends(buf_text(text), "\n\n") || text_is(text->data, "\n"))
		buf_set_len(text, text->len - 1);
}

static void copy_without(struct buf *out, const char *text, json_t *records)
{
	bool in_record = false;

	while (*text) {
		size_t len = strcspn(text, "\n");
		const char *line = text + strspn(text, " \t");

		len += text[len] == '\n';
		if (*line == '[')
			in_record = opens_record(line, records);
		if (in_record && *line == '[')
			drop_blank_line(out);
		else if (!in_record || strchr("#\r\n", *line))
			buf_add(out, text, len);
		text += len;
	}
}

static void add_records(struct buf *out, json_t *records)
{
	const char *end = strstr(buf_text(out), "\r\n") ? "\r\n" : "\n", *key;
	json_t *hash;

	json_object_foreach (records, key, hash) {
		if (out->len)
			buf_printf(out, "%s%s", text_ends(out->data, "\n") ? "" : end, end);
		add_header(out, key);
		buf_printf(out, "%strusted_hash = \"%s\"%s", end, json_string_value(hash), end);
	}
}

static bool holds(const json_t *config, json_t *records)
{
	const json_t *state = jsonx_get_in(config, "hooks", "state");
	const char *key;
	json_t *hash;

	json_object_foreach (records, key, hash) {
		const json_t *record = json_object_get(state, key);

		if (!json_equal(json_object_get(record, "trusted_hash"), hash) ||
		    json_is_false(json_object_get(record, "enabled")))
			return false;
	}
	return true;
}

int codex_trust_plan(struct file_edits *edits, const char *path, json_t *old, json_t *new,
		     struct error *err)
{
	struct file_edit *edit = file_edits_open(edits, path, err);
	const char *before = edit && edit->before ? edit->before : "";
	json_t *config = NULL, *edited = NULL, *both = json_copy(old);
	struct buf text = BUF_INIT;
	int rc = -1;

	json_object_update(both, new);
	config = edit ? settings_parse_toml(before, err) : NULL;
	if (!config)
		goto out;
	if (json_object_size(new) && json_is_false(jsonx_get_in(config, "features", "hooks"))) {
		error_fill(err, 0, "features.hooks is false, so the hook would never run");
		goto out;
	}
	if (!json_equal(old, new) || !holds(config, new)) {
		copy_without(&text, before, both);
		add_records(&text, new);
		edited = settings_parse_toml(buf_text(&text), err);
		if (!edited) {
			error_prepend(
				err, "hooks.state must be written as [hooks.state.\"KEY\"] tables");
			goto out;
		}
		file_edit_set(edit, text.len ? buf_take(&text) : NULL);
	}
	rc = 0;
out:
	json_decref(config);
	json_decref(edited);
	json_decref(both);
	buf_release(&text);
	return rc < 0 && edit ? error_wrap(err, "%s", path) : rc;
}
