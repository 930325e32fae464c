#include "sandbox/inspector/hook/ask_rules.h"
#include "policy/known/programs.h"

#include <fnmatch.h>

static bool has_word(const char *command, const json_t *word)
{
	for (size_t i = 0; i < json_array_size(word); i++)
		if (has_word(command, json_array_get(word, i)))
			return true;
	return json_is_string(word) && strstr(command, json_string_value(word));
}

static bool may_cover(const json_t *rule, const struct tool_call *call, const char *tool)
{
	const json_t *words = json_object_get(rule, "words");
	const char *tools = jsonx_get_text(rule, "tool");

	for (size_t i = 0; call->action.shell && i < json_array_size(words); i++)
		if (!has_word(call->action.shell, json_array_get(words, i)))
			return false;
	return !tools || text_list_matches(tools, tool);
}

/* "git push *" is also for a bare `git push`. A "[" is no more than itself. */
static bool matches_command(const char *pattern, const char *command)
{
	struct buf plain = BUF_INIT;

	for (const char *c = pattern; *c; c++)
		buf_printf(&plain, "%s%c", strchr("[\\", *c) ? "\\" : "", *c);
	bool matches = fnmatch(buf_text(&plain), command, 0) == 0;
	if (!matches && text_ends(pattern, " *")) {
		buf_set_len(&plain, plain.len - strlen(" *"));
		matches = fnmatch(buf_text(&plain), command, 0) == 0;
	}
	buf_release(&plain);
	return matches;
}

static void add_text(json_t *texts, const json_t *rule)
{
	const char *text = jsonx_get_text(rule, "text");

	if (text && json_array_size(texts) < ASK_RULES_MAX_SHOWN && !jsonx_has_text(texts, text))
		json_array_append_new(texts, jsonx_text(text));
}

/* Adds the last rule that matches, if it asks. Without a command, each one that asks. */
static void add_deciding(json_t *texts, const json_t *rules, const char *command)
{
	for (size_t i = json_array_size(rules); i-- > 0;) {
		const json_t *rule = json_array_get(rules, i);
		const char *pattern = jsonx_get_text(rule, "pattern");

		if (!pattern || (command && !matches_command(pattern, command)))
			continue;
		if (!json_is_false(json_object_get(rule, "asks")))
			add_text(texts, rule);
		if (command)
			return;
	}
}

/* A pattern may have been written with the quotes of the command line, or without. */
static void add_for_part(json_t *texts, const json_t *rules, const struct part *part)
{
	struct buf quoted = BUF_INIT, bare = BUF_INIT;

	part_describe(part, &quoted);
	for (size_t i = 0; i < part->words.count; i++)
		buf_printf(&bare, "%s%s", i ? " " : "", part_word(part, i));
	add_deciding(texts, rules, buf_text(&quoted));
	add_deciding(texts, rules, buf_text(&bare));
	buf_release(&quoted);
	buf_release(&bare);
}

static bool has_patterns(const json_t *rules)
{
	return jsonx_get_text(json_array_get(rules, 0), "pattern");
}

static void add_matching(json_t *texts, const json_t *rules, const struct tool_call *call)
{
	struct script script;

	script_init_action(&script, &call->action, NULL);
	if (!call->action.shell || script.error || !script.parts)
		add_deciding(texts, rules, script.error ? NULL : "");
	for (const struct part *part = script.parts; part; part = part->next)
		if (part->words.count &&
		    (!part->wrapper || programs_is_shell(part_program(part->wrapper))) &&
		    !text_is(part_word(part, 0), "cd"))
			add_for_part(texts, rules, part);
	script_release(&script);
}

static json_t *list_texts(const struct tool_call *call, const struct event *event)
{
	json_t *texts = json_array(), *rules = json_array(), *rule;
	size_t i;

	json_array_foreach (json_object_get(event->json, "ask_rules"), i, rule)
		if (may_cover(rule, call, event->tool))
			json_array_append(rules, rule);
	if (has_patterns(rules))
		add_matching(texts, rules, call);
	else
		json_array_foreach (rules, i, rule)
			add_text(texts, rule);
	json_decref(rules);
	return texts;
}

bool ask_rules_apply(const struct tool_call *call, const struct event *event,
		     const struct hook_format *format)
{
	bool is_request = event->kind == EVENT_PERMISSION;

	if (!is_request && !has_patterns(json_object_get(event->json, "ask_rules")))
		return false;
	/* The rule may be in a layer that is not listed, or be the answer of another hook. */
	if (is_request && !(format->asks_unbidden && format->asks_unbidden(event)))
		return true;
	json_t *texts = list_texts(call, event);
	bool listed = json_array_size(texts);
	json_decref(texts);
	return listed;
}

json_t *ask_rules_describe(const struct tool_call *call, const struct event *event, bool apply)
{
	json_t *texts = list_texts(call, event), *evidence = json_object();

	if (apply)
		json_object_set_new(evidence, "agent_asks", json_true());
	if (json_array_size(texts))
		json_object_set(evidence, "ask_rules", texts);
	json_decref(texts);
	return evidence;
}

void ask_rules_note_escalation(struct conversation *conversation, const char *id, bool escalates)
{
	conversation_note(conversation, "escalations", id, escalates ? "" : NULL);
}

bool ask_rules_leave_evidence(json_t *waiting, const struct conversation *conversation,
			      const char *id, const json_t *evidence)
{
	const bool escalates = conversation_recall(conversation, "escalations", id);

	if (escalates)
		json_object_update_new(waiting, json_deep_copy(evidence));
	return escalates;
}

void ask_rules_take_evidence(json_t *waiting, json_t *evidence)
{
	json_object_update(evidence, waiting);
	json_object_clear(waiting);
}
