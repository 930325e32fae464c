#include "policy/config/tool_rules.h"

#include "policy/known/tools.h"
#include "policy/record.h"

#include <fnmatch.h>

int tool_rules_check_pattern(const char *pattern, const json_t *decision, struct error *err)
{
	enum tools_kind kind = tools_kind_of(pattern);
	bool is_exact = !strchr(pattern, '*');

	if (!pattern[0] || strlen(pattern) > TOOL_RULES_PATTERN_MAX_BYTES)
		return error_set(err, "a pattern has 1 to %d bytes", TOOL_RULES_PATTERN_MAX_BYTES);
	for (const char *c = pattern; *c; c++)
		if ((!isalnum((unsigned char)*c) && !strchr("_-.*", *c)) || text_starts(c, ".*"))
			return error_set(err,
					 "a pattern is a tool's name in which * stands for any "
					 "text; it is no regular expression, and has no "
					 "arguments");
	if (kind == TOOLS_LOCAL)
		return error_set(err,
				 "[tools] is for MCP and web tools; commands have rules files, "
				 "and files have permission profiles");
	if (kind == TOOLS_MCP && is_exact &&
	    !strstr(pattern + strlen(TOOLS_MCP_PREFIX), TOOLS_MCP_SEPARATOR))
		return error_set(err, "it names no tool; for all of a server's, write \"%s__*\"",
				 pattern);
	if (kind == TOOLS_UNKNOWN && is_exact && !strpbrk(pattern, "_-") &&
	    text_is(json_string_value(decision), record_decision_names[DECISION_ALLOW]))
		return error_set(err, "only MCP tools, WebFetch and WebSearch can be allowed");
	return 0;
}

int tool_rules_check_count(const char *name, const json_t *table, struct error *err)
{
	(void)name;
	if (json_object_size(table) > TOOL_RULES_MAX)
		return error_set(err, "it has more than %d patterns", TOOL_RULES_MAX);
	return 0;
}

void tool_rules_add(json_t *rules, const json_t *settings, const json_t *origins)
{
	const char *pattern;
	json_t *decision;

	json_object_foreach (json_object_get(settings, "tools"), pattern, decision) {
		char *key = mem_printf("tools.%s", pattern);

		json_array_append_new(rules,
				      json_pack("{sssOsO*}", "pattern", pattern, "decision",
						decision, "place", json_object_get(origins, key)));
		free(key);
	}
}

/* Agents differ in case, and in which signs of a name they turn into "_". The caller frees it. */
static char *fold(const char *text, bool is_pattern)
{
	char *folded = mem_strdup(text);

	for (char *c = folded; *c; c++)
		if (!is_pattern || *c != '*')
			*c = isalnum((unsigned char)*c) ? (char)tolower((unsigned char)*c) : '_';
	return folded;
}

/* A whole name may be any agent's. A * is held against the first, and the caller's own. */
static bool matches_web_tool(const char *pattern, const char *name, const char *spellings)
{
	char *first = mem_strndup(spellings, strcspn(spellings, " "));
	bool matches = text_list_has(spellings, pattern) || fnmatch(pattern, first, 0) == 0 ||
		       fnmatch(pattern, name, 0) == 0;

	free(first);
	return matches;
}

/* SERVER_TOOL and mcp_SERVER_TOOL, with the server spelled out: "web*" is not for "webflow". */
static bool matches_short_form(const char *pattern, const char *server, const char *separator)
{
	size_t len = (size_t)(separator - server) + 1;

	if (strncmp(pattern, server, len) != 0 && text_starts(pattern, "mcp_"))
		pattern += strlen("mcp_");
	return strncmp(pattern, server, len) == 0 &&
	       fnmatch(pattern + len, separator + strlen(TOOLS_MCP_SEPARATOR), 0) == 0;
}

/* Where it is not known at which "_" the server's name ends, it may be at any. */
static bool may_match(const char *pattern, const char *joined)
{
	bool matches = false;

	for (const char *at = joined; !matches && (at = strchr(at, '_')); at++) {
		size_t len = (size_t)(at - joined);
		char *name = mem_printf(TOOLS_MCP_PREFIX "%.*s_%s", (int)len, joined, at);
		const char *server = name + strlen(TOOLS_MCP_PREFIX);

		matches = fnmatch(pattern, name, 0) == 0 ||
			  matches_short_form(pattern, server, server + len);
		free(name);
	}
	return matches;
}

/* Both texts are folded. */
static bool covers(const char *pattern, enum decision decision, enum tools_kind kind,
		   const char *name)
{
	const char *server, *separator;

	switch (kind) {
	case TOOLS_FETCH:
	case TOOLS_SEARCH:
		return matches_web_tool(pattern, name, tools_spellings(kind));
	case TOOLS_UNKNOWN:
		/* It may be an MCP tool in its agent's own spelling. */
		server = name + (text_starts(name, "mcp_") ? strlen("mcp_") : 0);
		return decision != DECISION_ALLOW &&
		       (fnmatch(pattern, name, 0) == 0 || may_match(pattern, server));
	case TOOLS_LOCAL:
		return decision != DECISION_ALLOW && fnmatch(pattern, name, 0) == 0;
	case TOOLS_MCP:
		break;
	}
	if (fnmatch(pattern, name, 0) == 0)
		return true;
	server = name + strlen(TOOLS_MCP_PREFIX);
	separator = strstr(server, TOOLS_MCP_SEPARATOR);
	return separator ? matches_short_form(pattern, server, separator)
			 : decision != DECISION_ALLOW && may_match(pattern, server);
}

bool tool_rules_find(const json_t *rules, const char *name, struct tool_rule *rule)
{
	enum tools_kind kind = tools_kind_of(name);
	char *folded = fold(name, false);
	bool found = false;

	for (size_t i = 0; i < json_array_size(rules); i++) {
		const json_t *item = json_array_get(rules, i);
		const struct tool_rule each = {
			jsonx_get_text(item, "pattern"),
			(enum decision)text_index(jsonx_get_text(item, "decision"),
						  record_decision_names,
						  COUNT_OF(record_decision_names)),
			jsonx_get_text(item, "place"),
		};
		char *pattern = fold(each.pattern, true);

		if ((!found || each.decision < rule->decision) &&
		    covers(pattern, each.decision, kind, folded)) {
			*rule = each;
			found = true;
		}
		free(pattern);
	}
	free(folded);
	return found;
}
