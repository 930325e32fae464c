#include "policy/config/schema.h"

#include "policy/config/toml.h"

#include <sys/param.h>

enum { NEAR_MAX_BYTES = 64 };

/* Spellings that Codex still reads. */
static const char *const older_choices[][2] = {
	{ "on-failure", "on-request" },
	{ "guardian_subagent", "auto_review" },
	{ "none", "deny" },
};

struct schema_walk {
	const struct schema_source *source;
	struct buf path;
	int line;
	struct error *err;
	const struct schema_key *top;
	struct buf place;
};

/* Each check leaves the plain value in *result, which the caller takes after a failure too. */
static int check_value(struct schema_walk *walk, const struct schema_key *key, const json_t *value,
		       json_t **result);

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b) ||
	       (strchr("-_", a) && strchr("-_", b));
}

/* Whether typed is one edit away from name, or two if the name is long. */
static bool is_near(const char *typed, const char *name)
{
	size_t rows = strlen(typed), columns = strlen(name), limit = columns / 9 ? 2 : columns > 3;
	size_t cost[NEAR_MAX_BYTES][NEAR_MAX_BYTES];

	if (MAX(rows, columns) >= NEAR_MAX_BYTES || MAX(rows, columns) - MIN(rows, columns) > limit)
		return false;
	for (size_t i = 0; i <= rows; i++)
		for (size_t j = 0; j <= columns; j++) {
			size_t best = i + j;

			if (i && j)
				best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
					   cost[i - 1][j - 1] +
						   !same_letter(typed[i - 1], name[j - 1]));
			if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] &&
			    typed[i - 2] == name[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	return cost[rows][columns] <= limit;
}

static PRINTF_LIKE(2, 3) int fail(struct schema_walk *walk, const char *format, ...)
{
	char text[sizeof(walk->err->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return error_set(walk->err, "%.200s %s", buf_text(&walk->path), text);
}

static int check_choice(struct schema_walk *walk, const struct schema_key *key, const char *text,
			json_t **result)
{
	struct buf list = BUF_INIT;

	for (size_t i = 0; i < COUNT_OF(older_choices); i++)
		if (text_is(text, older_choices[i][0]))
			text = older_choices[i][1];
	*result = json_string(text);
	if (text_index(text, key->choices, key->choice_count) >= 0)
		return 0;
	if (key->retired && text_is(text, key->retired[0]))
		return fail(walk, "= \"%s\" is no longer supported; %s", text, key->retired[1]);
	for (size_t i = 0; i < key->choice_count; i++)
		buf_printf(&list, "%s\"%s\"", i ? ", " : "", key->choices[i]);
	for (size_t i = 0; text && i < key->choice_count; i++)
		if (is_near(text, key->choices[i]))
			buf_printf(&list, "; did you mean \"%s\"?", key->choices[i]);
	fail(walk, "must be one of %s", buf_text(&list));
	buf_release(&list);
	return -1;
}

static int check_text(struct schema_walk *walk, const struct schema_key *key, const json_t *value,
		      json_t **result)
{
	const char *text = json_string_value(value);

	if (!text || strlen(text) != json_string_length(value))
		return fail(walk, "must be a string, in quotes");
	if (key->type == KEY_URL && !key_is_url(text))
		return fail(walk, KEY_URL_WANTED);
	bool is_path = key->type == KEY_PATH || (key->type == KEY_STORE && !strstr(text, "://"));
	if (is_path && !*text)
		return fail(walk, "must be a path, and not empty");
	char *path = is_path ? path_expand(walk->source->folder, text) : NULL;
	*result = json_string_nocheck(path ? path : text);
	free(path);
	return 0;
}

static int check_list(struct schema_walk *walk, const struct schema_key *key, const json_t *value,
		      json_t **result)
{
	size_t len = walk->path.len;

	if (!json_is_array(value))
		return fail(walk, "must be a list, in [brackets]");
	*result = json_array();
	for (size_t i = 0; i < json_array_size(value); i++) {
		json_t *node = json_array_get(value, i), *item = NULL;

		buf_printf(&walk->path, "[%zu]", i);
		walk->line = toml_line(node);
		int rc = check_value(walk, key->members, toml_value(node), &item);
		if (json_array_append_new(*result, item) < 0 || rc < 0)
			return -1;
		buf_set_len(&walk->path, len);
	}
	return 0;
}

static int check_unknown(struct schema_walk *walk, const struct schema_key *table, const char *name)
{
	for (const struct schema_key *key = table->members; key->name; key++)
		if (key->type != KEY_IGNORED && is_near(name, key->name))
			return fail(walk, "is not a known key; did you mean %s?", key->name);
	for (const struct schema_key *key = walk->top->members; table->own && key->name; key++)
		if (key->noted && text_is(name, key->name))
			return fail(walk, "has no effect there; move %s above the first [table]",
				    name);
	for (const struct schema_key *key = walk->top->members; table->own && key->name; key++)
		for (const struct schema_key *member = key->members;
		     text_starts(key->name, "sandbox") && member && member->name; member++)
			if (text_is(name, member->name))
				return fail(walk, "has no effect there; move %s under [%s]", name,
					    key->name);
	return table->closed ? fail(walk, "is not a known key") : 0;
}

/* Valid until the next call. */
static const char *describe_place(struct schema_walk *walk)
{
	buf_set_len(&walk->place, 0);
	buf_printf(&walk->place, walk->source->is_file ? "%s:%d" : "%s", walk->source->name,
		   walk->line);
	return walk->place.data;
}

static int check_member(struct schema_walk *walk, const struct schema_key *table, const char *name,
			const json_t *value, json_t *result)
{
	const struct schema_key *key = table->members;

	while (key->name && strcmp(key->name, name) != 0 && strcmp(key->name, "*") != 0)
		key++;
	if (!key->name)
		return check_unknown(walk, table, name);
	if (key->type == KEY_IGNORED || (key->shared && !json_is_string(value)))
		return 0;
	if (key->noted)
		jsonx_set_text(walk->source->origins, buf_text(&walk->path), describe_place(walk));
	json_t *member = NULL;
	int rc = check_value(walk, key, value, &member);
	if (json_object_set_new(result, name, member) < 0 || rc < 0)
		return -1;
	if (key->check && key->check(name, member, walk->err) < 0)
		return error_wrap(walk->err, "%.200s", buf_text(&walk->path));
	return 0;
}

static int check_table(struct schema_walk *walk, const struct schema_key *table,
		       const json_t *value, json_t **result)
{
	size_t len = walk->path.len;
	int line = walk->line;
	const char *name;
	json_t *node;

	*result = json_object();
	if (!json_is_object(value) && !table->shorthand)
		return fail(walk, "must be a table: [%.200s]", buf_text(&walk->path));
	if (!json_is_object(value))
		return check_member(walk, table, table->shorthand, value, *result);
	json_object_foreach ((json_t *)value, name, node) {
		buf_printf(&walk->path, "%s%s", len ? "." : "", name);
		walk->line = toml_line(node);
		if (check_member(walk, table, name, toml_value(node), *result) < 0)
			return -1;
		buf_set_len(&walk->path, len);
	}
	walk->line = line;
	for (const struct schema_key *key = table->members; key->name; key++)
		if (key->required && !json_object_get(*result, key->name))
			return fail(walk, "needs %s", key->name);
	if (table->lines)
		jsonx_set_int(*result, "line", line);
	return 0;
}

static int check_value(struct schema_walk *walk, const struct schema_key *key, const json_t *value,
		       json_t **result)
{
	json_int_t number = json_integer_value(value);

	switch (key->type) {
	case KEY_IGNORED:
		break;
	case KEY_TEXT:
	case KEY_URL:
	case KEY_PATH:
	case KEY_STORE:
		return check_text(walk, key, value, result);
	case KEY_FLAG:
		if (!json_is_boolean(value))
			return fail(walk, "must be true or false, without quotes");
		break;
	case KEY_NUMBER:
		if (!json_is_integer(value) || number < key->min || number > key->max)
			return fail(walk,
				    "must be a whole number from %" PRId64 " to %" PRId64
				    ", without quotes",
				    key->min, key->max);
		break;
	case KEY_CHOICE:
		if (key->members && json_is_object(value))
			return check_table(walk, key, value, result);
		return check_choice(walk, key, json_string_value(value), result);
	case KEY_LIST:
		return check_list(walk, key, value, result);
	case KEY_TABLE:
		return check_table(walk, key, value, result);
	}
	*result = json_copy((json_t *)value);
	return 0;
}

json_t *schema_check(const struct schema_key *table, const json_t *node,
		     const struct schema_source *source, struct error *err)
{
	struct schema_walk walk = { source, BUF_INIT, toml_line(node), err, table, BUF_INIT };
	json_t *result = NULL;

	if (check_value(&walk, table, toml_value(node), &result) < 0) {
		error_prepend(err, "%s", describe_place(&walk));
		json_decref(result);
		result = NULL;
	}
	buf_release(&walk.place);
	buf_release(&walk.path);
	return result;
}

static void fill_one(const struct schema_key *key, const json_t *value, void *member)
{
	const char *text = json_string_value(value);

	if (key->type == KEY_CHOICE)
		*(int *)member = text_index(text, key->choices, key->choice_count);
	else if (key->type == KEY_FLAG)
		*(bool *)member = json_is_true(value);
	else if (key->type == KEY_NUMBER)
		*(int64_t *)member = json_integer_value(value);
	else if (key->type == KEY_LIST && key->members->type != KEY_TABLE)
		jsonx_add_texts(member, value);
	else if (text)
		*(const char **)member = text;
	else
		*(const json_t **)member = value;
}

void schema_fill(const struct schema_key *keys, const json_t *object, void *target)
{
	for (const struct schema_key *key = keys; key->name; key++) {
		const json_t *value = json_object_get(object, key->name);

		if (value && key->at)
			fill_one(key, value, (char *)target + key->at - 1);
		else if (value && key->type == KEY_TABLE)
			schema_fill(key->members, value, target);
	}
}

bool key_is_url(const char *text)
{
	return text_starts(text, "https://") || text_starts(text, "http://");
}
