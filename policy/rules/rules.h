/*
 * A set of rules in Codex's format, indexed so that a look-up costs the same however many there
 * are. Filled by one thread; after that it is safe to read from any.
 */
#pragma once

#include "policy/base/arena.h"
#include "policy/record.h"
#include "policy/words.h"

/* The words that may stand at one place of a pattern. */
struct pattern_choice {
	const char **texts;
	size_t count;
};

struct rule {
	enum decision decision;
	const char *justification; /* or NULL */
	const char *file;
	int line;
	/* A prefix rule has a pattern; a network rule has a normalised host. */
	struct pattern_choice *pattern;
	size_t length;
	const char *host;
	size_t index; /* its place in the set */
	struct rule *next;
	struct rule *next_alike; /* with the same pattern */
};

struct rules {
	struct rule *first, *last;
	struct rule_node *root;
	struct map edges;       /* a node and a word -> the nodes that follow */
	struct map hosts;       /* -> its strictest rule */
	struct map executables; /* a name -> the choice of its paths */
	size_t node_count;
	size_t longest_word;
	struct arena arena; /* owns the rules and their texts */
};

/* What the rules say about one command. */
struct match {
	const struct rule *strictest;
	const struct rule *allow; /* the longest allow rule that matches */
	/* A prompt or forbidden rule that would match if an unknown word had the right value. */
	const struct rule *possible;
};

/* How a program that is given by its path meets the rules for its bare name. */
enum naming {
	NAMING_EXACT, /* never */
	NAMING_CODEX, /* when no rule has the path itself, unless host_executable excludes it */
	/* Unless host_executable excludes it; allow rules only for a listed or system program. */
	NAMING_SAFE,
};

MUST_CHECK struct rules *rules_new(void);
void rules_free(struct rules *rules);
/* Adds a copy of rule. What it points to must live as long as the set. */
const struct rule *rules_add(struct rules *rules, const struct rule *rule);

/* Visits each prefix rule that matches. by_name says that the program's folder was dropped. */
struct match rules_each_match(const struct rules *rules, const struct words *words,
			      enum naming naming,
			      void (*visit)(const struct rule *rule, bool by_name, void *arg),
			      void *arg);
struct match rules_match(const struct rules *rules, const struct words *words);
/* The strictest network rule for a host, or NULL. */
const struct rule *rules_match_host(const struct rules *rules, const char *host);
/* The name by which a program given as an absolute path may match rules, or NULL. */
const char *rules_bare_name(const struct rules *rules, const char *program);

bool rules_choice_has(const struct pattern_choice *choice, const char *text);
/* A new array of {"decision", "rule": "file:line", "justification", and "pattern" or "host"}. */
MUST_CHECK json_t *rules_describe(const struct rules *rules);

/*
 * load.c reads rules files into a set: prefix_rule, network_rule and host_executable, with each
 * rule's examples checked. Errors name the file and line, and leave the set fit only to be freed.
 */
enum {
	LOAD_MAX_BYTES = 32 << 20,  /* of one file */
	LOAD_MAX_LENGTH = 4096,     /* words in a row in one pattern */
	LOAD_MAX_WORK = 1024 << 20, /* bytes indexed and words compared for one file */
};

MUST_CHECK int load_rules_text(struct rules *rules, const char *file, const char *text, size_t len,
			       struct error *err);
/* Adds the file's name and content to hash, unless that is NULL. */
MUST_CHECK int load_rules_file(struct rules *rules, const char *path, struct hash *hash,
			       struct error *err);
