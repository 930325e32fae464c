#include "sandbox/agents/settings.h"

#include "policy/config/config.h"
#include "policy/config/toml.h"

static char *skip_string(char *at)
{
	for (at++; *at && *at != '"'; at++)
		at += at[0] == '\\' && at[1];
	return at + (*at == '"');
}

static char *skip_comment(char *at)
{
	if (text_starts(at, "//"))
		return at + strcspn(at, "\n");
	char *end = text_starts(at, "/*") ? strstr(at + 2, "*/") : NULL;
	return end ? end + 2 : at;
}

/* Blanks comments and trailing commas where they stand, so that an error's position holds. */
static void blank_extras(char *at)
{
	char *comma = NULL;

	while (*at) {
		char *end = *at == '/' ? skip_comment(at) : at;

		for (; at < end; at++)
			*at = *at == '\n' ? '\n' : ' ';
		if (*at == '/' && skip_comment(at) != at)
			continue;
		if (comma && (*at == '}' || *at == ']'))
			*comma = ' ';
		if (!strchr(" \t\r\n", *at))
			comma = *at == ',' ? at : NULL;
		at = *at == '"' ? skip_string(at) : at + (*at != '\0');
	}
}

json_t *settings_parse_strict(const char *text, struct error *err)
{
	json_t *json = text[strspn(text, " \t\r\n")] ? jsonx_parse(text, strlen(text), err)
						     : json_object();

	if (!json || json_is_object(json))
		return json;
	json_decref(json);
	error_fill(err, 0, "the settings are not a JSON object");
	return NULL;
}

json_t *settings_parse_json(const char *text, struct error *err)
{
	char *plain = mem_strdup(text);

	blank_extras(plain);
	json_t *json = settings_parse_strict(plain, err);
	free(plain);
	return json;
}

static json_t *without_lines(const json_t *node)
{
	json_t *value = json_copy(toml_value(node)), *member;
	const char *key;
	size_t i;

	json_object_foreach (toml_value(node), key, member)
		json_object_set_new(value, key, without_lines(member));
	json_array_foreach (toml_value(node), i, member)
		json_array_set_new(value, i, without_lines(member));
	return value;
}

json_t *settings_parse_toml(const char *text, struct error *err)
{
	int line = 0;
	json_t *node = toml_parse(text, strlen(text), &line, err);
	json_t *json = without_lines(node);

	if (!node)
		error_prepend(err, "line %d", line);
	json_decref(node);
	return json;
}

json_t *settings_parse_override(const char *override)
{
	json_t *node = config_parse_setting(override, ERROR_IGNORED), *json = without_lines(node);

	json_decref(node);
	return json;
}

json_t *settings_read(const char *path, struct error *err)
{
	struct buf text = BUF_INIT;
	json_t *json = NULL;

	if (buf_read_file(&text, path, FILE_EDITS_MAX_BYTES, err) == 0) {
		json = text_ends(path, ".toml") ? settings_parse_toml(buf_text(&text), err)
						: settings_parse_json(buf_text(&text), err);
		if (!json)
			error_prepend(err, "%s", path);
	}
	buf_release(&text);
	return json;
}

/* A JSON scalar is a TOML one too. */
void settings_dump_toml(struct buf *out, json_t *value)
{
	const char *key, *comma = "";
	json_t *member;
	size_t i;

	if (!json_is_object(value) && !json_is_array(value)) {
		jsonx_dump(out, value);
		return;
	}
	buf_add_char(out, json_is_object(value) ? '{' : '[');
	json_object_foreach (value, key, member) {
		buf_add_text(out, comma);
		jsonx_quote(out, key);
		buf_add_char(out, '=');
		settings_dump_toml(out, member);
		comma = ",";
	}
	json_array_foreach (value, i, member) {
		buf_add_text(out, i ? "," : "");
		settings_dump_toml(out, member);
	}
	buf_add_char(out, json_is_object(value) ? '}' : ']');
}

void settings_merge(json_t *settings, json_t *layer)
{
	json_object_update_recursive(settings, layer);
	json_decref(layer);
}
