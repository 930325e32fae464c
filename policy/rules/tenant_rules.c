#include "policy/rules/tenant_rules.h"

#include "policy/field.h"
#include "policy/rules/rules.h"
#include "policy/rules/starlark.h"

/* Of first and second words in a list of programs. Later rules go by their first alone. */
enum { PAIRS_MAX = 50000 };

static void add_choice(struct buf *out, const struct pattern_choice *choice)
{
	buf_add_char(out, '[');
	for (size_t i = 0; i < choice->count; i++) {
		buf_add_text(out, i ? ", " : "");
		starlark_quote(out, choice->texts[i]);
	}
	buf_add_char(out, ']');
}

static void add_rule(struct buf *out, const struct rule *rule)
{
	buf_add_text(out, "prefix_rule([");
	for (size_t i = 0; i < rule->length; i++) {
		buf_add_text(out, i ? ", " : "");
		if (rule->pattern[i].count == 1)
			starlark_quote(out, rule->pattern[i].texts[0]);
		else
			add_choice(out, &rule->pattern[i]);
	}
	buf_printf(out, "], \"%s\")\n", record_decision_names[rule->decision]);
}

static void list_name(const char *name, void *paths, void *names)
{
	(void)paths;
	strlist_add(names, name);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Sorted, so that every replica gives the same version. */
static void add_executables(struct buf *out, const struct rules *rules)
{
	struct strlist names = STRLIST_INIT;

	map_each(&rules->executables, list_name, &names);
	if (names.count)
		qsort(names.items, names.count, sizeof(*names.items), compare_names);
	for (size_t i = 0; i < names.count; i++) {
		buf_add_text(out, "host_executable(");
		starlark_quote(out, names.items[i]);
		buf_add_text(out, ", ");
		add_choice(out, map_get(&rules->executables, names.items[i]));
		buf_add_text(out, ")\n");
	}
	strlist_release(&names);
}

static void set_rules(json_t *json, const char *key, const struct rules *rules)
{
	struct buf text = BUF_INIT;

	for (const struct rule *rule = rules->first; rule; rule = rule->next)
		if (rule->pattern && rule->decision != DECISION_ALLOW)
			add_rule(&text, rule);
	add_executables(&text, rules);
	jsonx_set_text(json, key, buf_text(&text));
	buf_release(&text);
}

json_t *tenant_rules_describe(const struct policy *policy)
{
	json_t *json = json_object(), *untrusted = json_object(), *flag;
	char version[HASH_HEX_SIZE];
	const char *folder;
	struct hash hash;

	set_rules(json, "rules", policy->rules);
	set_rules(json, "builtin_rules", policy->destructive);
	json_object_set_new(json, "wrappers", jsonx_texts(policy->config->wrappers.items));
	/* A folder that is not UTF-8 is refused as a key, and no record could name it. */
	json_object_foreach (policy->config->projects, folder, flag)
		json_object_set(untrusted, folder, flag);
	json_object_set_new(json, "untrusted", untrusted);
	hash_init(&hash);
	jsonx_hash(&hash, json);
	hash_finish(&hash, version);
	jsonx_set_text(json, "version", version);
	return json;
}

static int check_members(const json_t *json, struct error *err)
{
	static const struct field fields[] = {
		{ "version", FIELD_NAME, true },       { "rules", FIELD_TEXT, true },
		{ "builtin_rules", FIELD_TEXT, true }, { "wrappers", FIELD_TEXTS, true },
		{ "untrusted", FIELD_OBJECT, true },   { 0 },
	};
	json_t *known = json_object();

	for (const struct field *field = fields; field->key; field++)
		json_object_set(known, field->key, json_object_get(json, field->key));
	int rc = field_check_all(known, "", fields, err);
	json_decref(known);
	return rc;
}

static int load_member(struct rules *rules, const json_t *json, const char *key, struct error *err)
{
	const char *text = jsonx_get_text(json, key);

	if (strlen(text) > LOAD_MAX_BYTES)
		return error_set(err, "%s is larger than %d bytes", key, LOAD_MAX_BYTES);
	if (load_rules_text(rules, key, text, strlen(text), err) < 0)
		return -1;
	for (const struct rule *rule = rules->first; rule; rule = rule->next)
		if (!rule->pattern)
			return error_set(err, "%s:%d: this is no prefix rule", key, rule->line);
	return 0;
}

int tenant_rules_load(struct tenant_rules **result, const json_t *json, struct error *err)
{
	if (check_members(json, err) < 0)
		return -1;
	struct tenant_rules *rules = mem_alloc(sizeof(*rules));
	jsonx_add_texts(&rules->config.wrappers, json_object_get(json, "wrappers"));
	rules->config.projects = json_deep_copy(json_object_get(json, "untrusted"));
	rules->policy = (struct policy){ .config = &rules->config,
					 .rules = rules_new(),
					 .destructive = rules_new(),
					 .home = path_home() };
	if (load_member(rules->policy.rules, json, "rules", err) < 0 ||
	    load_member(rules->policy.destructive, json, "builtin_rules", err) < 0) {
		tenant_rules_free(rules);
		return -1;
	}
	*result = rules;
	return 0;
}

void tenant_rules_free(struct tenant_rules *rules)
{
	if (!rules)
		return;
	rules_free(rules->policy.rules);
	rules_free(rules->policy.destructive);
	free(rules->policy.home);
	json_decref(rules->config.projects);
	strlist_release(&rules->config.wrappers);
	free(rules);
}

/* second is NULL for any. */
static void add_program(json_t *programs, const char *name, const struct pattern_choice *second)
{
	json_t *words = json_object_get(programs, name);

	if (words && !json_array_size(words))
		return;
	/* A name that is not UTF-8 is refused as a key, and no record could hold it. */
	if ((!words || !second) && json_object_set_new(programs, name, words = json_array()) < 0)
		return;
	for (size_t i = 0; second && i < second->count; i++)
		json_array_append_new(words, jsonx_text(second->texts[i]));
}

json_t *tenant_rules_list_programs(const struct tenant_rules *rules)
{
	json_t *programs = json_object();
	size_t room = PAIRS_MAX;

	for (const struct rule *rule = rules->policy.rules->first; rule; rule = rule->next) {
		const struct pattern_choice *first = rule->pattern, *second = NULL;

		if (rule->length > 1 && first->count * first[1].count <= room) {
			second = &first[1];
			room -= first->count * second->count;
		}
		for (size_t i = 0; i < first->count; i++)
			add_program(programs, first->texts[i], second);
	}
	return programs;
}
