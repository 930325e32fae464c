#include "sandbox/cli/credentials/formats.h"

#include "sandbox/agents/settings.h"

#define BLANKS " \t\r"

/* Ends the word at *at in place, and moves past it and what ended it. */
static char *take_word(char **at, const char *ends)
{
	char *word = *at + strspn(*at, BLANKS), *end;

	if ((*word == '"' || *word == '\'') && (end = strchr(word + 1, *word)))
		word++;
	else
		end = word + strcspn(word, ends);
	*at = end + (*end != '\0');
	while (end > word && strchr(BLANKS, end[-1]))
		end--;
	*end = '\0';
	return word;
}

static void set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new_nocheck(object, key, json_string_nocheck(text));
}

json_t *formats_read_ini(const char *text)
{
	json_t *root = json_object(), *section = root;
	char *copy = mem_strdup(text), *rest = copy;

	for (char *line; (line = strsep(&rest, "\n"));) {
		line += strspn(line, BLANKS);
		if (*line == '[') {
			line++;
			section = jsonx_table(root, take_word(&line, "]"));
		} else if (!strchr("#;", *line)) {
			const char *key = take_word(&line, "=" BLANKS);

			line += strspn(line, "=" BLANKS);
			set_text(section, key, take_word(&line, ""));
		}
	}
	free(copy);
	return root;
}

/* A plain key can hold a colon, as a URL does; only one before a blank ends it. */
static char *take_yaml_key(char **at)
{
	char *key = *at, *colon = key;

	while ((colon = strchr(colon, ':')) && !strchr(BLANKS, colon[1]))
		colon++;
	if (!colon || *key == '#')
		return NULL;
	*colon = '\0';
	*at = colon + 1;
	return take_word(&key, "");
}

static char *take_yaml_value(char *at)
{
	char *comment = strstr(at, " #");

	at += strspn(at, BLANKS);
	if (comment && !strchr("\"'", *at))
		*(comment < at ? at : comment) = '\0';
	if (text_starts(at, "!!"))
		at += strcspn(at, BLANKS);
	return take_word(&at, "");
}

json_t *formats_read_yaml(const char *text)
{
	struct {
		json_t *object;
		size_t least_indent;
	} open[FORMATS_MAX_DEPTH] = { { json_object(), 0 } }, *top = open;
	char *copy = mem_strdup(text), *rest = copy;

	for (char *line; (line = strsep(&rest, "\n"));) {
		size_t indent = strspn(line, " ");

		line += indent;
		const char *key = take_yaml_key(&line), *value = take_yaml_value(line);
		while (key && indent < top->least_indent)
			top--;
		if (key && *value) {
			set_text(top->object, key, value);
		} else if (key && top < open + FORMATS_MAX_DEPTH - 1) {
			top[1].object = jsonx_table(top->object, key);
			(++top)->least_indent = indent + 1;
		}
	}
	free(copy);
	return open[0].object;
}

json_t *formats_read_toml(const char *text)
{
	return settings_parse_toml(text, ERROR_IGNORED);
}

static const char *skip_past(const char *at, const char *end)
{
	const char *found = strstr(at, end);

	return found ? found + strlen(end) : at + strlen(at);
}

static const char *add_xml_character(struct buf *text, const char *at)
{
	static const char *const entities[] = { "&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;" };

	for (size_t i = 0; i < COUNT_OF(entities); i++)
		if (text_starts(at, entities[i] + 1)) {
			buf_add_char(text, entities[i][0]);
			return at + strlen(entities[i] + 1);
		}
	buf_add_char(text, *at);
	return at + 1;
}

static json_t *read_xml_content(const char **rest, int depth);

static const char *add_xml_element(json_t *parent, const char *at, int depth)
{
	char *name = mem_strndup(at + 1, strcspn(at + 1, "/>\n" BLANKS));

	at = skip_past(at, ">");
	if (at[-2] != '/' && depth < FORMATS_MAX_DEPTH) {
		if (!json_object_get(parent, name))
			json_object_set_new_nocheck(parent, name, json_array());
		json_array_append_new(json_object_get(parent, name),
				      read_xml_content(&at, depth + 1));
	}
	free(name);
	return at;
}

static json_t *read_xml_content(const char **rest, int depth)
{
	json_t *content = json_object();
	struct buf text = BUF_INIT;
	const char *at = *rest, *end;

	while (*at && !text_starts(at, "</")) {
		if (text_starts(at, "<![CDATA[") && (end = strstr(at, "]]>"))) {
			at += strlen("<![CDATA[");
			buf_add(&text, at, (size_t)(end - at));
			at = skip_past(end, ">");
		} else if (text_starts(at, "<!") || text_starts(at, "<?")) {
			at = skip_past(at, text_starts(at, "<!--") ? "-->" : ">");
		} else if (*at == '<' && at[1]) {
			at = add_xml_element(content, at, depth);
		} else if (!text.len && isspace((unsigned char)*at)) {
			at++;
		} else {
			at = add_xml_character(&text, at);
		}
	}
	*rest = skip_past(at, ">");
	while (text.len && isspace((unsigned char)text.data[text.len - 1]))
		buf_set_len(&text, text.len - 1);
	if (!json_object_size(content)) {
		json_decref(content);
		content = json_string_nocheck(buf_text(&text));
	}
	buf_release(&text);
	return content;
}

json_t *formats_read_xml(const char *text)
{
	return read_xml_content(&text, 0);
}

/* The entry "default" names no host, so its password is bound to none. */
json_t *formats_read_netrc(const char *text)
{
	json_t *machines = json_array(), *machine = NULL;
	char *copy = mem_strdup(text), *rest = copy;
	const char *key = NULL;

	for (char *line; (line = strsep(&rest, "\n"));) {
		for (char *word; *(word = take_word(&line, BLANKS)) && (key || *word != '#');) {
			if (key) {
				set_text(machine, key, word);
				key = NULL;
				continue;
			}
			if (text_list_has("machine default", word))
				json_array_append_new(machines, machine = json_object());
			if (text_list_has("machine login password account", word))
				key = word;
		}
	}
	free(copy);
	return json_pack("{so}", "machines", machines);
}
