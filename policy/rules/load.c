#include "policy/rules/rules.h"

#include "policy/domain.h"
#include "policy/mask.h"
#include "policy/rules/starlark.h"

enum { WORK_PER_WORD = 128 };

#define PROTOCOLS "http https socks5_tcp socks5_udp https_connect http-connect"

/* Examples wait for the end of the file, since a later host_executable bears on them. */
struct examples {
	const struct rule *rule;
	const struct value *list;
	bool expected;
};

struct loader {
	struct rules *rules;
	const char *file;
	struct examples *examples;
	size_t example_count;
	size_t work;
};

/* Variables let a short file name a great many words. */
static int charge(struct loader *loader, size_t work, struct error *err)
{
	loader->work += work;
	if (loader->work > LOAD_MAX_WORK)
		return error_set(err, "the file's patterns and examples are too large in all");
	return 0;
}

static int read_choice(struct loader *loader, const struct value *value, const char *what,
		       struct pattern_choice *choice, struct error *err)
{
	const struct value *items = value->text ? value : value->items;

	choice->count = value->text ? 1 : value->count;
	choice->texts = arena_alloc(&loader->rules->arena, (choice->count + 1) * sizeof(char *));
	for (size_t i = 0; i < choice->count; i++) {
		if (!items[i].text)
			return error_set(err, "%s must be strings", what);
		if (charge(loader, items[i].count + WORK_PER_WORD, err) < 0)
			return -1;
		choice->texts[i] = items[i].text;
	}
	return 0;
}

static int read_pattern(struct loader *loader, const struct value *value, struct rule *rule,
			struct error *err)
{
	if (value->text || !value->count)
		return error_set(err,
				 "pattern must be a list of words, such as [\"git\", \"push\"]");
	if (value->count > LOAD_MAX_LENGTH)
		return error_set(err, "pattern has more than %d words", LOAD_MAX_LENGTH);
	rule->length = value->count;
	rule->pattern = arena_alloc(&loader->rules->arena, rule->length * sizeof(*rule->pattern));
	for (size_t i = 0; i < rule->length; i++) {
		if (read_choice(loader, &value->items[i], "alternatives", &rule->pattern[i], err) <
		    0)
			return -1;
		if (!rule->pattern[i].count)
			return error_set(err, "a list of alternatives is empty");
	}
	return 0;
}

static int read_decision(const struct value *decision, const struct value *justification,
			 struct rule *rule, struct error *err)
{
	int named = decision ? text_index(decision->text, record_decision_names,
					  COUNT_OF(record_decision_names))
			     : DECISION_ALLOW;

	if (rule->host && decision && text_is(decision->text, "deny"))
		named = DECISION_DENY;
	if (named < 0)
		return error_set(err, "decision must be \"allow\", \"prompt\" or \"forbidden\"");
	rule->decision = (enum decision)named;
	if (!justification)
		return 0;
	rule->justification = justification->text;
	if (!rule->justification || !rule->justification[strspn(rule->justification, " \t\r\n")])
		return error_set(err, "justification must be a string that is not blank");
	return 0;
}

static int keep_examples(struct loader *loader, struct examples examples, struct error *err)
{
	if (!examples.list)
		return 0;
	if (examples.list->text)
		return error_set(err, "%s must be a list of examples",
				 examples.expected ? "match" : "not_match");
	loader->examples = arena_grow(&loader->rules->arena, loader->examples,
				      loader->example_count, sizeof(examples));
	loader->examples[loader->example_count++] = examples;
	return 0;
}

static int prefix_rule(void *arg, const struct value *const *given, int line, struct error *err)
{
	struct loader *loader = arg;
	struct rule rule = { .file = loader->file, .line = line };

	if (read_pattern(loader, given[0], &rule, err) < 0 ||
	    read_decision(given[1], given[4], &rule, err) < 0)
		return -1;
	const struct rule *added = rules_add(loader->rules, &rule);
	if (keep_examples(loader, (struct examples){ added, given[2], true }, err) < 0)
		return -1;
	return keep_examples(loader, (struct examples){ added, given[3], false }, err);
}

/* A port is left out. */
static int read_host(struct arena *arena, const char *text, struct rule *rule, struct error *err)
{
	const char *colon = text ? strrchr(text, ':') : NULL;
	char host[DOMAIN_SIZE];

	if (!text || strpbrk(text, "*/"))
		return error_set(err,
				 "host must be one name or address, with no wildcard or scheme");
	if (colon && colon > text && (colon == strchr(text, ':') || colon[-1] == ']'))
		text = arena_strndup(arena, text, (size_t)(colon - text));
	if (domain_normalize(text, host, err) < 0)
		return -1;
	rule->host = arena_strndup(arena, host, strlen(host));
	return 0;
}

static int network_rule(void *arg, const struct value *const *given, int line, struct error *err)
{
	struct loader *loader = arg;
	struct rule rule = { .file = loader->file, .line = line };

	if (read_host(&loader->rules->arena, given[0]->text, &rule, err) < 0)
		return -1;
	if (!text_list_has(PROTOCOLS, given[1]->text))
		return error_set(err, "protocol must be http, https, socks5_tcp or socks5_udp");
	if (read_decision(given[2], given[3], &rule, err) < 0)
		return -1;
	rules_add(loader->rules, &rule);
	return 0;
}

static int host_executable(void *arg, const struct value *const *given, int line, struct error *err)
{
	struct loader *loader = arg;
	struct pattern_choice *paths = arena_alloc(&loader->rules->arena, sizeof(*paths));
	const char *name = given[0]->text;

	(void)line;
	if (!name || !*name || strchr(name, '/'))
		return error_set(err, "name must be a program's name, without a folder");
	if (given[1]->text)
		return error_set(err, "paths must be a list");
	if (read_choice(loader, given[1], "paths", paths, err) < 0)
		return -1;
	for (size_t i = 0; i < paths->count; i++)
		if (paths->texts[i][0] != '/' || !text_is(path_name(paths->texts[i]), name))
			return error_set(err,
					 "`%.200s` is not an absolute path that ends in %.100s",
					 paths->texts[i], name);
	map_put(&loader->rules->executables, name, paths);
	return 0;
}

#define SPACES " \t\n"

/* Returns where the word ends, or NULL if a quote or escape is left open. */
static const char *split_word(const char *at, struct buf *word)
{
	char quote = 0;

	for (; *at && (quote || !strchr(SPACES, *at)); at++) {
		if (*at == '\\' && quote != '\'') {
			if (!*++at)
				return NULL;
			if (quote && !strchr("$`\"\\\n", *at))
				buf_add_char(word, '\\');
			if (*at != '\n')
				buf_add_char(word, *at);
		} else if (*at == quote) {
			quote = 0;
		} else if (!quote && (*at == '"' || *at == '\'')) {
			quote = *at;
		} else {
			size_t len = 1 + strcspn(at + 1, SPACES "\\\"'");

			buf_add(word, at, len);
			at += len - 1;
		}
	}
	return quote ? NULL : at;
}

static int split_example(const char *text, struct strlist *words, struct error *err)
{
	for (const char *at = text; *(at += strspn(at, SPACES));) {
		struct buf word = BUF_INIT;

		if (*at == '#') {
			at += strcspn(at, "\n");
			continue;
		}
		at = split_word(at, &word);
		strlist_take(words, buf_take(&word));
		if (!at)
			return error_set(err, "the example `%.200s` leaves a quote open", text);
	}
	return 0;
}

static int read_words(const struct value *example, struct strlist *words, struct error *err)
{
	if (example->text && split_example(example->text, words, err) < 0)
		return -1;
	for (size_t i = 0; !example->text && i < example->count; i++) {
		if (!example->items[i].text)
			return error_set(err, "the words of an example must be strings");
		strlist_add(words, example->items[i].text);
	}
	return words->count ? 0 : error_set(err, "an example is empty");
}

static bool example_matches(const struct strlist *words, const struct rules *rules,
			    const struct rule *rule)
{
	const char *program = words->items[0];

	if (words->count < rule->length)
		return false;
	for (size_t i = 1; i < rule->length; i++)
		if (!rules_choice_has(&rule->pattern[i], words->items[i]))
			return false;
	return rules_choice_has(rule->pattern, program) ||
	       rules_choice_has(rule->pattern, rules_bare_name(rules, program));
}

/* An example is a list of words, or a string that is split as a shell would, without expansions. */
static int check_example(const struct value *example, bool expected, const struct rules *rules,
			 const struct rule *rule, struct error *err)
{
	struct strlist words = STRLIST_INIT;
	int rc = read_words(example, &words, err);

	if (rc == 0 && example_matches(&words, rules, rule) != expected) {
		char *shown = text_shell_line(words.items);

		rc = error_set(err, "the %s example `%.200s` %s the pattern",
			       expected ? "match" : "not_match", shown,
			       expected ? "does not match" : "matches");
		free(shown);
	}
	strlist_release(&words);
	return rc;
}

static int check_examples(struct loader *loader, const struct examples *examples, struct error *err)
{
	size_t words = 0;

	for (size_t i = 0; i < examples->rule->length; i++)
		words += examples->rule->pattern[i].count;
	for (size_t i = 0; i < examples->list->count; i++) {
		const struct value *example = &examples->list->items[i];
		size_t size = example->text ? example->count : 0;

		for (size_t j = 0; !example->text && j < example->count; j++)
			size += example->items[j].count + WORK_PER_WORD;
		if (charge(loader, words + size + WORK_PER_WORD, err) < 0 ||
		    check_example(example, examples->expected, loader->rules, examples->rule, err) <
			    0)
			return -1;
	}
	return 0;
}

int load_rules_text(struct rules *rules, const char *file, const char *text, size_t len,
		    struct error *err)
{
	static const struct starlark_function functions[] = {
		{ "prefix_rule",
		  { "pattern", "decision", "match", "not_match", "justification" },
		  1,
		  prefix_rule },
		{ "network_rule",
		  { "host", "protocol", "decision", "justification" },
		  3,
		  network_rule },
		{ "host_executable", { "name", "paths" }, 2, host_executable },
		{ 0 },
	};
	struct loader loader = { .rules = rules,
				 .file = arena_strndup(&rules->arena, file, strlen(file)) };
	int line;

	if (starlark_run(text, len, functions, &loader, &rules->arena, &line, err) < 0)
		return error_wrap(err, "%s:%d", file, line);
	for (size_t i = 0; i < loader.example_count; i++)
		if (check_examples(&loader, &loader.examples[i], err) < 0)
			return error_wrap(err, "%s:%d", file, loader.examples[i].rule->line);
	return 0;
}

int load_rules_file(struct rules *rules, const char *path, struct hash *hash, struct error *err)
{
	struct buf text = BUF_INIT;
	int rc = buf_read_file(&text, path, LOAD_MAX_BYTES, err);

	if (rc == 0)
		rc = load_rules_text(rules, path, buf_text(&text), text.len, err);
	if (rc == 0 && hash) {
		struct buf masked = BUF_INIT;

		mask_text(&masked, buf_text(&text), text.len);
		hash_add_field(hash, path);
		hash_add_field(hash, buf_text(&masked));
		buf_release(&masked);
	}
	buf_release(&text);
	return rc;
}
