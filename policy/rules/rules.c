#include "policy/rules/rules.h"

#include "policy/domain.h"
#include "policy/known/programs.h"

/*
 * The index is a tree of patterns. A choice leads to one node, whichever of its words is given, so
 * its size is the sum of a pattern's choices and not their product.
 */
struct rule_node {
	size_t id;
	size_t depth;
	struct rule *rules;            /* that end here */
	const struct rule *strictest;  /* the first of them with the strictest decision */
	const struct rule *allow;      /* the first of them that allows */
	const struct rule *restricted; /* a prompt or forbidden rule that ends further down */
	bool branches;
};

struct edge {
	struct rule_node *node;
	const struct pattern_choice *choice;
	struct edge *next;
};

struct rule_search {
	const struct rules *rules;
	const struct words *words;
	struct buf key;
	bool by_name, may_allow, found;
	struct match match;
	void (*visit)(const struct rule *rule, bool by_name, void *arg);
	void *arg;
};

struct rules *rules_new(void)
{
	struct rules *rules = mem_alloc(sizeof(*rules));

	rules->root = arena_alloc(&rules->arena, sizeof(*rules->root));
	return rules;
}

void rules_free(struct rules *rules)
{
	if (!rules)
		return;
	map_release(&rules->edges, NULL);
	map_release(&rules->hosts, NULL);
	map_release(&rules->executables, NULL);
	arena_release(&rules->arena);
	free(rules);
}

static const char *edge_key(struct buf *key, const struct rule_node *node, const char *word)
{
	char id[2 * sizeof(size_t) + 1];
	size_t len = 0;

	for (size_t rest = node->id; rest; rest >>= 4)
		id[len++] = (char)('a' + (rest & 15));
	id[len++] = ' ';
	buf_set_len(key, 0);
	buf_add(key, id, len);
	buf_add_text(key, word);
	return key->data;
}

static bool same_choice(const struct pattern_choice *one, const struct pattern_choice *other)
{
	if (one->count != other->count)
		return false;
	for (size_t i = 0; i < one->count; i++)
		if (strcmp(one->texts[i], other->texts[i]) != 0)
			return false;
	return true;
}

static struct rule_node *descend(struct rules *rules, struct rule_node *from,
				 const struct pattern_choice *choice, struct buf *key)
{
	const struct edge *known = map_get(&rules->edges, edge_key(key, from, choice->texts[0]));

	/* Sharing a node only saves time, so a long list is not searched to its end. */
	for (int tries = 0; known && tries < 16; known = known->next, tries++)
		if (same_choice(known->choice, choice))
			return known->node;
	struct rule_node *node = arena_alloc(&rules->arena, sizeof(*node));
	*node = (struct rule_node){ .id = ++rules->node_count, .depth = from->depth + 1 };
	from->branches = true;
	for (size_t i = 0; i < choice->count; i++) {
		struct edge *edge = arena_alloc(&rules->arena, sizeof(*edge));

		*edge = (struct edge){ node, choice, NULL };
		edge->next = map_put(&rules->edges, edge_key(key, from, choice->texts[i]), edge);
		if (edge->next && edge->next->node == node)
			edge->next = edge->next->next;
		if (key->len > rules->longest_word)
			rules->longest_word = key->len;
	}
	return node;
}

static const struct rule *stricter(const struct rule *one, const struct rule *other)
{
	if (!one || !other)
		return one ? one : other;
	if (one->decision != other->decision)
		return one->decision < other->decision ? one : other;
	return one->index < other->index ? one : other;
}

static void index_pattern(struct rules *rules, struct rule *rule)
{
	struct rule_node *node = rules->root;
	struct buf key = BUF_INIT;

	for (size_t i = 0; i < rule->length; i++) {
		if (rule->decision != DECISION_ALLOW)
			node->restricted = stricter(node->restricted, rule);
		node = descend(rules, node, &rule->pattern[i], &key);
	}
	rule->next_alike = node->rules;
	node->rules = rule;
	node->strictest = stricter(node->strictest, rule);
	if (rule->decision == DECISION_ALLOW && !node->allow)
		node->allow = rule;
	buf_release(&key);
}

const struct rule *rules_add(struct rules *rules, const struct rule *rule)
{
	struct rule *added = arena_alloc(&rules->arena, sizeof(*added));

	*added = *rule;
	added->index = rules->last ? rules->last->index + 1 : 0;
	*(rules->last ? &rules->last->next : &rules->first) = added;
	rules->last = added;
	if (!added->host)
		index_pattern(rules, added);
	else if (stricter(map_get(&rules->hosts, added->host), added) == added)
		map_put(&rules->hosts, added->host, added);
	return added;
}

static void note_rules(struct rule_search *search, const struct rule_node *node)
{
	struct match *match = &search->match;

	search->found = true;
	if (search->may_allow || node->strictest->decision != DECISION_ALLOW)
		match->strictest = stricter(match->strictest, node->strictest);
	if (search->may_allow && node->allow &&
	    (!match->allow || match->allow->length < node->depth))
		match->allow = node->allow;
	for (const struct rule *rule = node->rules; search->visit && rule; rule = rule->next_alike)
		if (search->may_allow || rule->decision != DECISION_ALLOW)
			search->visit(rule, search->by_name, search->arg);
}

/* As in "$dir/build.sh". */
static bool has_known_name(const char *program)
{
	return strchr(program, '$') && strchr(program, '/') &&
	       !strpbrk(path_name(program), "$`*?[)}");
}

static void walk(struct rule_search *search, const struct rule_node *node, const char *program)
{
	if (node->rules)
		note_rules(search, node);
	if (!node->branches || node->depth >= search->words->count)
		return;
	const struct word *word = &search->words->items[node->depth];
	if (word->flags & (WORD_UNKNOWN | WORD_GLOB) && !(program && has_known_name(word->text)))
		search->match.possible = stricter(search->match.possible, node->restricted);
	if (!program && strlen(word->text) > search->rules->longest_word)
		return;
	const struct edge *edge =
		map_get(&search->rules->edges,
			edge_key(&search->key, node, program ? program : word->text));
	for (; edge; edge = edge->next)
		walk(search, edge->node, NULL);
}

const char *rules_bare_name(const struct rules *rules, const char *program)
{
	const char *name = path_name(program);
	const struct pattern_choice *paths = map_get(&rules->executables, name);
	char *path = paths && program[0] == '/' ? path_resolve(NULL, program) : NULL;
	bool excluded = paths && !rules_choice_has(paths, path);

	free(path);
	return name == program || excluded ? NULL : name;
}

struct match rules_each_match(const struct rules *rules, const struct words *words,
			      enum naming naming,
			      void (*visit)(const struct rule *rule, bool by_name, void *arg),
			      void *arg)
{
	struct rule_search search = { rules, words, .may_allow = true, .visit = visit, .arg = arg };

	if (!words->count)
		return search.match;
	const char *program = words->items[0].text;
	walk(&search, rules->root, program);
	const char *name = naming == NAMING_EXACT || !strchr(program, '/')
				   ? NULL
				   : rules_bare_name(rules, program);
	if (name && (naming == NAMING_SAFE || !search.found)) {
		search.by_name = true;
		search.may_allow = naming == NAMING_CODEX || programs_is_system(program) ||
				   (!strstr(program, "/../") && map_get(&rules->executables, name));
		walk(&search, rules->root, name);
	}
	buf_release(&search.key);
	return search.match;
}

struct match rules_match(const struct rules *rules, const struct words *words)
{
	return rules_each_match(rules, words, NAMING_SAFE, NULL, NULL);
}

const struct rule *rules_match_host(const struct rules *rules, const char *host)
{
	char normal[DOMAIN_SIZE];

	return domain_normalize(host, normal, ERROR_IGNORED) < 0 ? NULL
								 : map_get(&rules->hosts, normal);
}

bool rules_choice_has(const struct pattern_choice *choice, const char *text)
{
	for (size_t i = 0; text && i < choice->count; i++)
		if (*text == *choice->texts[i] && strcmp(text, choice->texts[i]) == 0)
			return true;
	return false;
}

static json_t *describe_pattern(const struct rule *rule)
{
	json_t *pattern = json_array();

	for (const struct pattern_choice *at = rule->pattern; at < rule->pattern + rule->length;
	     at++) {
		json_t *choice = at->count == 1 ? jsonx_text(at->texts[0]) : json_array();

		for (size_t i = 0; at->count > 1 && i < at->count; i++)
			json_array_append_new(choice, jsonx_text(at->texts[i]));
		json_array_append_new(pattern, choice);
	}
	return pattern;
}

json_t *rules_describe(const struct rules *rules)
{
	json_t *list = json_array();

	for (const struct rule *rule = rules->first; rule; rule = rule->next) {
		char *place = mem_printf("%s:%d", rule->file, rule->line);
		json_t *item = json_object();

		jsonx_set_text(item, "decision", record_decision_names[rule->decision]);
		jsonx_set_text(item, "rule", place);
		jsonx_set_text(item, "justification", rule->justification);
		jsonx_set_text(item, "host", rule->host);
		if (rule->pattern)
			json_object_set_new(item, "pattern", describe_pattern(rule));
		json_array_append_new(list, item);
		free(place);
	}
	return list;
}
