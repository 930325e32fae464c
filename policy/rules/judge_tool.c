/* What the configuration says of a call of an MCP or web tool. */
#include "policy/config/config.h"
#include "policy/config/tool_rules.h"
#include "policy/domain.h"
#include "policy/known/tools.h"
#include "policy/rules/judge.h"

/* The URLs in a call's arguments. Zeroed, it has none. */
struct named_hosts {
	size_t count;
	bool held;                  /* one of them is denied, has a prompt rule or is unreadable */
	struct judgement strictest; /* of those, once held is set */
};

static void add_url(struct named_hosts *hosts, const struct policy *policy, const char *url)
{
	struct judgement judgement = { 0 };
	struct host_port site;

	hosts->count++;
	if (!host_port_of_website(&site, url))
		judgement_set(&judgement, DECISION_REVIEW, NULL, "It has a URL that is not plain.");
	else if (policy_judge_host(policy, site.host, &judgement) != DECISION_DENY &&
		 !judgement.prompted)
		return;
	if (!hosts->held || judgement.decision < hosts->strictest.decision)
		hosts->strictest = judgement;
	hosts->held = true;
}

/* Some tools take their URLs within a sentence. */
static void add_urls(struct named_hosts *hosts, const struct policy *policy, const json_t *value)
{
	const char *text = json_string_value(value), *key;
	json_t *member;
	size_t i;

	for (; text && (text = strcasestr(text, "http")); text += strlen("http")) {
		if (text[strlen("http") + (tolower((unsigned char)text[4]) == 's')] != ':')
			continue;
		char *url = mem_strndup(text, strnlen(text, 2 * DOMAIN_SIZE));
		url[strcspn(url, " ")] = '\0';
		add_url(hosts, policy, url);
		free(url);
	}
	json_object_foreach ((json_t *)value, key, member)
		add_urls(hosts, policy, member);
	json_array_foreach (value, i, member)
		add_urls(hosts, policy, member);
}

static bool decide_by_pattern(struct judgement *judgement, const struct tool_rule *rule)
{
	static const char *const verbs[] = { [DECISION_DENY] = "forbids",
					     [DECISION_REVIEW] = "asks for a review of",
					     [DECISION_ALLOW] = "allows" };

	judgement_set(judgement, rule->decision, NULL, "A rule %s the tool `%s`.",
		      verbs[rule->decision], rule->pattern);
	text_copy(judgement->rule, sizeof(judgement->rule), rule->place ? rule->place : "");
	return true;
}

/* An allow for the tool is none for a host, nor for a search mode that is not the user's to set. */
static bool allow_within_limits(const struct policy *policy, const struct action *action,
				const struct tool_rule *rule, struct judgement *judgement)
{
	const json_t *modes = json_object_get(policy->config->required, "allowed_web_search_modes");
	const char *url = jsonx_get_text(action->arguments, "url");
	enum tools_kind kind = tools_kind_of(action->name);
	struct named_hosts hosts = { 0 };

	if (kind == TOOLS_SEARCH)
		return (!modes || jsonx_has_text(modes, "live")) &&
		       decide_by_pattern(judgement, rule);
	if (kind == TOOLS_FETCH && url)
		add_url(&hosts, policy, url);
	/* But for what is sure to be fetched, a URL may be mere text. */
	bool is_target = kind == TOOLS_FETCH && (hosts.held || !url);
	add_urls(&hosts, policy, action->arguments);
	if (!hosts.held)
		return (hosts.count || kind != TOOLS_FETCH) && decide_by_pattern(judgement, rule);
	*judgement = hosts.strictest;
	if (!is_target)
		judgement->decision = DECISION_REVIEW;
	return true;
}

bool judge_tool(const struct policy *policy, const struct action *action,
		struct judgement *judgement)
{
	const struct config *config = policy->config;
	bool searches = tools_kind_of(action->name) == TOOLS_SEARCH;
	struct tool_rule rule;

	if (action->kind != ACTION_TOOL)
		return false;
	if (searches && config->web_search == WEB_SEARCH_DISABLED)
		return judgement_set(judgement, DECISION_DENY, NULL,
				     "The configuration has web_search = \"disabled\".");
	if (tool_rules_find(config->tool_rules, action->name, &rule))
		return rule.decision == DECISION_ALLOW
			       ? allow_within_limits(policy, action, &rule, judgement)
			       : decide_by_pattern(judgement, &rule);
	return searches && config->web_search == WEB_SEARCH_LIVE &&
	       judgement_set(judgement, DECISION_ALLOW, NULL,
			     "The configuration has web_search = \"live\".");
}
