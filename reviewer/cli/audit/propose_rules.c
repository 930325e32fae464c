#include "reviewer/cli/audit/propose_rules.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/domain.h"
#include "policy/mask.h"
#include "policy/rules/remember.h"
#include "policy/shell/script.h"

#include <ctype.h>

enum { MAX_WORDS = 8, WORD_MAX_BYTES = 200 };

/*
 * All that an allow is proposed for. No list of interpreters and runners could be complete, so this
 * is a list of what is known to be neither, and to have no option that names a program to run.
 */
static const char *const allowable[] = {
	"git add",          "git branch",       "git checkout",    "git cherry-pick",
	"git commit",       "git fetch origin", "git merge",       "git mv",
	"git pull origin",  "git revert",       "git stash",       "git status",
	"git switch",       "git tag",          "gh issue list",   "gh issue status",
	"gh issue view",    "gh pr checks",     "gh pr diff",      "gh pr list",
	"gh pr status",     "gh pr view",       "gh release list", "gh release view",
	"gh repo view",     "gh run list",      "gh run view",     "gh run watch",
	"gh workflow list", "gh workflow view", "glab ci list",    "glab ci status",
	"glab issue list",  "glab issue view",  "glab mr diff",    "glab mr list",
	"glab mr view",     "docker images",    "docker ps",       "systemctl is-active",
	"systemctl status",
};
/* `npm run` says nothing of what was denied, and is in daily use inside the sandbox. */
static const char vague_verbs[] = "run run-script exec x dlx test build install";
/* A subcommand of these is a noun and a verb. */
static const char two_word_programs[] = "gh glab aws az gcloud";

static void add_host_rule(struct strlist *lines, const char *name, enum decision decision)
{
	char host[DOMAIN_SIZE];

	/* A rule opens every port, which is too much for an address or a local name. */
	if (domain_normalize(name, host, &(struct error){ 0 }) < 0 ||
	    (decision == DECISION_ALLOW && (!strchr(host, '.') || strchr(host, ':') ||
					    isdigit((unsigned char)host[strlen(host) - 1]))))
		return;
	strlist_take(lines,
		     mem_printf("network_rule(host=\"%s\", protocol=\"https\", decision=\"%s\")",
				host, record_decision_names[decision]));
}

static bool is_plain(const struct word *word)
{
	size_t len = 0;

	while (word->text[len] >= ' ' && word->text[len] <= '~' && !strchr("\"\\", word->text[len]))
		len++;
	return !word->flags && len && len <= WORD_MAX_BYTES && !word->text[len] &&
	       !strstr(word->text, MASK_TEXT);
}

static void add_prefix_rule(struct strlist *lines, const struct part *part, size_t length,
			    enum decision decision)
{
	struct buf line = BUF_INIT;
	bool plain = length > 0 && length <= MAX_WORDS;

	for (size_t i = 0; plain && i < length; i++) {
		plain = is_plain(&part->words.items[i]);
		buf_printf(&line, "%s\"%s\"", i ? ", " : "prefix_rule(pattern=[",
			   part_word(part, i));
	}
	buf_printf(&line, "], decision=\"%s\")", record_decision_names[decision]);
	if (plain)
		strlist_add(lines, line.data);
	buf_release(&line);
}

/* How many words name the program and a subcommand that tells what it does; 0 if none do. */
static size_t subcommand_length(const struct part *part)
{
	size_t length = text_list_has(two_word_programs, part_program(part)) ? 3 : 2;

	if (part->words.count < length)
		return 0;
	for (size_t i = 1; i < length; i++) {
		const char *word = part_word(part, i);

		if (!islower((unsigned char)*word) || text_list_has(vague_verbs, word) ||
		    word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789-")])
			return 0;
	}
	return length;
}

/* How many words spell one of the allowable; 0 if they do not. */
static size_t allowable_length(const struct part *part)
{
	size_t length = 0;

	if (strchr(part_word(part, 0), '/'))
		return 0;
	for (size_t i = 0; !length && i < COUNT_OF(allowable); i++)
		length = part_match_name(part, allowable[i]);
	return length;
}

/* The parts that the user would recognise, and that the rules leave to a reviewer. */
static bool is_unsettled(const struct judge *judge, const struct part *part)
{
	return part->words.count && !part->transparent && !part->dormant &&
	       (!part->wrapper || part->wrapper->transparent) &&
	       judge->assessment.parts[part->index].coverage <= COVERAGE_NONE;
}

void propose_rules_allows(const struct judge *judge, struct strlist *lines)
{
	const struct record *record = judge->record;

	if (record->action.host) {
		add_host_rule(lines, record->action.host, DECISION_ALLOW);
		return;
	}
	if (json_array_size(record->facts.scripts))
		return;
	for (const struct part *part = judge->script.parts; part; part = part->next)
		if (is_unsettled(judge, part))
			add_prefix_rule(lines, part, allowable_length(part), DECISION_ALLOW);
}

void propose_rules_forbids(const struct judge *judge, struct strlist *lines)
{
	const struct action *action = &judge->record->action;
	const struct part *cause = NULL;
	size_t causes = 0, length;

	if (action->host)
		add_host_rule(lines, action->host, DECISION_DENY);
	for (const struct part *part = judge->script.parts; part; part = part->next) {
		if (is_unsettled(judge, part)) {
			cause = part;
			causes++;
		}
	}
	if (action->kind != ACTION_COMMAND || causes != 1)
		return;
	length = subcommand_length(cause);
	add_prefix_rule(lines, cause, length, DECISION_DENY);
	if (length && length < cause->words.count && *part_word(cause, length) == '-')
		add_prefix_rule(lines, cause, ++length, DECISION_DENY);
	/* Not the bare `python` that reads its script from a pipe or a heredoc. */
	if (length < cause->words.count && remember_is_possible(action))
		add_prefix_rule(lines, cause, cause->words.count, DECISION_DENY);
}
