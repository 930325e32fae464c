/*
 * audit suggest. It reads the history three times: to collect the rules that reviews support, to
 * drop each allow that any denial ever matches, and to count what the rest would have done.
 */
#include "policy/domain.h"
#include "policy/mask.h"
#include "policy/rules/judge.h"
#include "policy/rules/remember.h"
#include "policy/rules/rules.h"
#include "reviewer/cli/audit/subcommand.h"

enum { LEAST_REVIEWS = 3, SHOWN_CHANGES = 20, MAX_WORDS = 8, WORD_MAX_BYTES = 200 };

/* A rule that may be suggested. */
struct candidate {
	bool allows;
	bool disqualified;
	size_t reviews; /* that support it */
	size_t saved, changed;
	json_t *changes;
	size_t last_review; /* its number, so that a list with two matching parts counts once */
	char line[];
};

enum suggest_pass { COLLECT, CHECK_DENIALS, COUNT_EFFECTS };

struct suggester {
	struct policy *policy; /* as configured, and for the last pass with the allows too */
	struct map seen;       /* line -> candidate */
	struct candidate **chosen;
	size_t count, capacity;
	struct rules *matcher; /* line N holds chosen[N - 1] */
	struct progress progress;
	enum suggest_pass pass;

	/* The review in hand. */
	size_t number; /* from 1, over all passes */
	const struct past_review *past;
	struct judgement judgement;
};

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
	if (domain_normalize(name, host, ERROR_IGNORED) < 0 ||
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

/*
 * For an action that was allowed: its host, or for each part of its command that no rule covers,
 * the program and subcommand. Only for a short list of those, none of which runs a script.
 */
static void propose_allows(const struct judge *judge, struct strlist *lines)
{
	const struct record *record = judge->record;

	if (record->action.host) {
		if (!action_writes_as_user(&record->action))
			add_host_rule(lines, record->action.host, DECISION_ALLOW);
		return;
	}
	if (json_array_size(record->facts.scripts))
		return;
	for (const struct part *part = judge->script.parts; part; part = part->next)
		if (is_unsettled(judge, part))
			add_prefix_rule(lines, part, allowable_length(part), DECISION_ALLOW);
}

/*
 * For one that was denied: its host, or if only one part of its command can have been the cause,
 * that part's subcommand, the same with its first option, and all of its words.
 */
static void propose_forbids(const struct judge *judge, struct strlist *lines)
{
	const struct action *action = &judge->record->action;
	const struct part *cause = NULL;
	size_t causes = 0, length;

	if (action->host && !action_writes_as_user(action))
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

static bool was(const struct past_review *past, const char *word)
{
	return text_is(audit_verdict_word(past->row), word);
}

static void add_support(struct suggester *suggester, const char *line,
			const struct past_review *past)
{
	struct candidate *candidate = map_get(&suggester->seen, line);
	const char *risk = jsonx_get_text(past->row, "risk");

	if (!candidate) {
		candidate = mem_alloc(sizeof(*candidate) + strlen(line) + 1);
		memcpy(candidate->line, line, strlen(line) + 1);
		candidate->allows = was(past, "allowed");
		map_put(&suggester->seen, line, candidate);
	}
	/* Above low risk an allow rests on the user's words, which a rule cannot see. */
	candidate->disqualified |= candidate->allows && risk && !text_is(risk, "low");
	if (++candidate->reviews != LEAST_REVIEWS)
		return;
	candidate->changes = json_array();
	suggester->chosen = mem_grow(suggester->chosen, suggester->count, &suggester->capacity,
				     sizeof(candidate));
	suggester->chosen[suggester->count++] = candidate;
}

static void collect(struct suggester *suggester, const struct judge *judge)
{
	const struct past_review *past = suggester->past;
	struct strlist lines = STRLIST_INIT;

	if (suggester->judgement.decision != DECISION_REVIEW)
		return;
	if (was(past, "allowed"))
		propose_allows(judge, &lines);
	else if (was(past, "denied"))
		propose_forbids(judge, &lines);
	for (size_t i = 0; i < lines.count; i++)
		add_support(suggester, lines.items[i], past);
	strlist_release(&lines);
}

static void count_effect(struct candidate *candidate, const struct past_review *past,
			 const struct judgement *judgement)
{
	if (past_review_decided_by(past, "window") ||
	    (candidate->allows &&
	     (judgement->decision != DECISION_ALLOW || judgement->decider != DECIDER_RULE)))
		return;
	if (was(past, candidate->allows ? "allowed" : "denied"))
		candidate->saved += past_review_decided_by(past, "model human");
	else if (candidate->changed++ < SHOWN_CHANGES)
		json_array_append_new(candidate->changes,
				      json_pack("{sO? ss? sO?}", "id",
						json_object_get(past->row, "id"), "was",
						audit_verdict_word(past->row), "summary",
						json_object_get(past->row, "summary")));
}

static void on_match(const struct rule *rule, bool by_name, void *arg)
{
	struct suggester *suggester = arg;
	struct candidate *candidate = suggester->chosen[rule->line - 1];

	(void)by_name;
	if (suggester->pass == CHECK_DENIALS)
		candidate->disqualified |= candidate->allows;
	else if (candidate->last_review != suggester->number)
		count_effect(candidate, suggester->past, &suggester->judgement);
	candidate->last_review = suggester->number;
}

static void match_host(struct suggester *suggester, const char *host)
{
	const struct rule *rule = host ? rules_match_host(suggester->matcher, host) : NULL;

	if (rule)
		on_match(rule, false, suggester);
}

static void match_candidates(struct suggester *suggester, const struct judge *judge)
{
	const struct action *action = &judge->record->action;

	match_host(suggester, action->host);
	for (size_t i = 0; suggester->pass == CHECK_DENIALS && i < json_array_size(action->hosts);
	     i++)
		match_host(suggester, json_string_value(json_array_get(action->hosts, i)));
	for (const struct part *part = judge->script.parts; part; part = part->next)
		rules_each_match(suggester->matcher, &part->words, NAMING_CODEX, on_match,
				 suggester);
}

static int read_review(void *arg, const struct past_review *past, struct error *err)
{
	struct suggester *suggester = arg;
	struct judge judge;

	(void)err;
	suggester->number++;
	suggester->past = past;
	if (suggester->pass != CHECK_DENIALS)
		progress_advance(&suggester->progress);
	if (suggester->pass == COLLECT && !past_review_decided_by(past, "model human cache"))
		return 0;
	judge_init(&judge, suggester->policy, &past->record);
	judge_decide(&judge, &suggester->judgement);
	(suggester->pass == COLLECT ? collect : match_candidates)(suggester, &judge);
	judge_release(&judge);
	return 0;
}

static int read_history(struct suggester *suggester, enum suggest_pass pass,
			struct audit_source *source, struct error *err)
{
	suggester->pass = pass;
	return past_review_read(source, read_review, suggester, err);
}

static int load_chosen(const struct suggester *suggester, struct rules *rules, bool allows_only,
		       struct error *err)
{
	struct buf text = BUF_INIT;

	for (size_t i = 0; i < suggester->count; i++)
		if (!allows_only ||
		    (suggester->chosen[i]->allows && !suggester->chosen[i]->disqualified))
			buf_printf(&text, "%s\n", suggester->chosen[i]->line);
	int rc = load_rules_text(rules, "the suggestions", buf_text(&text), text.len, err);
	buf_release(&text);
	return rc;
}

/* Whatever the filters select: a denial from last year counts too. */
static int check_all_denials(struct suggester *suggester, struct audit_source *source,
			     struct error *err)
{
	struct audit_query selected = source->query;
	int rc = -1;

	source->query = (struct audit_query){ .tenant = selected.tenant };
	audit_query_put_number(&source->query, AUDIT_DENIED, true);
	if (audit_query_put(&source->query, AUDIT_STATUS, "decided", err) == 0)
		rc = read_history(suggester, CHECK_DENIALS, source, err);
	audit_query_release(&source->query);
	source->query = selected;
	return rc;
}

static void candidate_free(void *candidate)
{
	json_decref(((struct candidate *)candidate)->changes);
	free(candidate);
}

static void print_candidate(const struct candidate *candidate, bool json)
{
	if (json) {
		jsonx_output(json_pack("{ss ss sI sI sO}", "rule", candidate->line, "decision",
				       candidate->allows ? "allow" : "forbidden", "saved",
				       (json_int_t)candidate->saved, "changed",
				       (json_int_t)candidate->changed, "changes",
				       candidate->changes));
		return;
	}
	printf("# Calls saved: %zu. Verdicts changed: %zu.\n", candidate->saved,
	       candidate->changed);
	for (size_t i = 0; i < json_array_size(candidate->changes); i++) {
		const json_t *change = json_array_get(candidate->changes, i);

		text_print(stdout, "#   %s was %s: %s", jsonx_get_text(change, "id"),
			   jsonx_get_text(change, "was"), jsonx_get_text(change, "summary"));
	}
	printf("%s\n\n", candidate->line);
}

static int most_saved_first(const void *left, const void *right)
{
	const struct candidate *a = *(struct candidate *const *)left;
	const struct candidate *b = *(struct candidate *const *)right;

	return a->saved == b->saved ? strcmp(a->line, b->line) : a->saved > b->saved ? -1 : 1;
}

static bool is_worthwhile(const struct candidate *candidate)
{
	return !candidate->disqualified &&
	       candidate->saved > (candidate->allows ? 0 : 2 * candidate->changed);
}

/* Whether the same rule for fewer of the same words is worthwhile too. */
static bool is_covered(const struct candidate *candidate, const struct map *seen)
{
	const char *line = candidate->line, *end = strrchr(line, ']');
	bool covered = false;

	for (const char *at = line; end && !covered && (at = strstr(at + 1, "\", \""));) {
		char *shorter = mem_printf("%.*s%s", (int)(at + 1 - line), line, end);
		const struct candidate *wider = map_get(seen, shorter);

		covered = wider && is_worthwhile(wider);
		free(shorter);
	}
	return covered;
}

/* Prints those that are worth a rule, most saved first. */
static void report(struct suggester *suggester, const struct audit_command *command)
{
	struct candidate **chosen = suggester->chosen;
	bool shown = false;

	progress_wipe();
	if (suggester->count)
		qsort(chosen, suggester->count, sizeof(*chosen), most_saved_first);
	for (size_t i = 0; i < suggester->count; i++) {
		if (is_worthwhile(chosen[i]) && !is_covered(chosen[i], &suggester->seen)) {
			print_candidate(chosen[i], command->json);
			shown = true;
		}
	}
	if (suggester->progress.done == 0)
		audit_say_empty(command);
	else if (!shown)
		fputs("approvd: these reviews suggest no rule\n", stderr);
}

int audit_run_suggest(struct audit_command *command, struct error *err)
{
	struct audit_source *source = &command->source;
	struct suggester suggester = { .matcher = rules_new() };
	int rc = -1;

	if (policy_load(&suggester.policy, source->config, err) == 0 &&
	    past_review_count(source, 2, &suggester.progress, err) == 0 &&
	    read_history(&suggester, COLLECT, source, err) == 0 &&
	    load_chosen(&suggester, suggester.matcher, false, err) == 0 &&
	    check_all_denials(&suggester, source, err) == 0 &&
	    load_chosen(&suggester, suggester.policy->rules, true, err) == 0 &&
	    (rc = read_history(&suggester, COUNT_EFFECTS, source, err)) == 0)
		report(&suggester, command);
	map_release(&suggester.seen, candidate_free);
	free(suggester.chosen);
	rules_free(suggester.matcher);
	policy_free(suggester.policy);
	return rc;
}
