/* audit show: one review's story. Each line of a value is indented, so none can pose as a label. */
#include "reviewer/cli/audit/subcommand.h"
#include "reviewer/engine/prompt.h"

enum { LABEL_WIDTH = 15, BLOCK_INDENT = 4 };

/* Each line escaped, with the margin before all but the first. */
static void print_lines(const char *text, int margin)
{
	char *copy = mem_strdup(text), *rest = copy;

	do {
		struct buf shown = BUF_INIT;

		printf("%*s", rest == copy ? 0 : margin, "");
		text_escape(&shown, strsep(&rest, "\n"));
		screen_print(buf_text(&shown), margin);
		buf_release(&shown);
	} while (rest && *rest);
	free(copy);
}

static void print_field(const char *label, const char *text)
{
	if (!text || !*text)
		return;
	printf("%-*s", LABEL_WIDTH, label);
	print_lines(text, LABEL_WIDTH);
}

PRINTF_LIKE(2, 3) static void print_fieldf(const char *label, const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	print_field(label, text);
}

static void print_json(const char *label, const json_t *value)
{
	struct buf text = BUF_INIT;

	if (json_is_string(value))
		buf_add_text(&text, json_string_value(value));
	else if (value && !json_is_null(value) &&
		 !(json_is_object(value) && !json_object_size(value)))
		jsonx_dump(&text, value);
	print_field(label, text.data);
	buf_release(&text);
}

static void print_verdict(const json_t *story)
{
	const char *word = audit_verdict_word(story);
	char time[AUDIT_TIME_SIZE];

	audit_local_time(audit_time_at(story, "time"), true, time);
	print_field("Review", jsonx_get_text(story, "id"));
	print_field("Time", time);
	if (text_is(word, "incomplete"))
		print_field("Verdict", "incomplete: refused, with no finding against the action");
	else if (!text_is(jsonx_get_text(story, "status"), "decided"))
		print_field("Verdict", word);
	else
		print_fieldf("Verdict", "%s by %s", word, audit_text_at(story, "decider"));
	print_field("Reason", jsonx_get_text(story, "reason"));
	if (jsonx_get_flag(story, "interrupt"))
		print_field("Window", "too many denials: the turn was ended");
	if (jsonx_get_flag(story, "shadow"))
		print_field("Shadow", "recorded, not enforced");
}

/* The action as a phrase in full, where the row's summary is cut short. */
static void print_action(const json_t *story)
{
	struct buf text = BUF_INIT;
	struct action action;

	if (action_parse(&action, json_object_get(story, "action"), ERROR_IGNORED) < 0) {
		print_json("Action", json_object_get(story, "action"));
		return;
	}
	action_describe(&action, &text);
	print_field("Action", text.data);
	print_field("Folder", action.cwd);
	buf_release(&text);
}

static void print_fields(const json_t *story)
{
	/* Each is in the story, or in its record, or in the record's run. */
	static const char *const keys[] = {
		"justification", "risk",       "authorization", "rule",   "approver",
		"override_of",   "evidence",   "subject",       "tenant", "agent",
		"machine",       "repository", "thread",        "turn",   "run",
		"mode",          "boundary",   "policy",        "model"
	};
	const json_t *record = json_object_get(story, "record");
	const json_t *places[] = { story, record, json_object_get(record, "run") };

	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const json_t *value = NULL;
		char label[LABEL_WIDTH];

		for (size_t place = 0; !value && place < COUNT_OF(places); place++)
			value = json_object_get(places[place], keys[i]);
		snprintf(label, sizeof(label), "%c%s", toupper(*keys[i]), keys[i] + 1);
		print_json(text_is(keys[i], "override_of") ? "Retry of" : label, value);
	}
}

static void print_costs(const json_t *story)
{
	const json_t *tries = json_object_get(story, "tries"),
		     *usage = json_object_get(story, "usage");

	for (size_t i = 0; i < json_array_size(tries); i++) {
		const json_t *try = json_array_get(tries, i);
		const char *failure = audit_text_at(try, "error");

		print_fieldf("Attempt", "%zu: %s at %s, %" PRId64 " ms: %s", i + 1,
			     audit_text_at(try, "model"), audit_text_at(try, "provider"),
			     jsonx_get_int(try, "ms"), *failure ? failure : "answered");
	}
	if (jsonx_get_int(story, "attempts") > 0)
		print_fieldf("Tokens", "%" PRId64 " in (%" PRId64 " cached), %" PRId64 " out",
			     jsonx_get_int(usage, "input_tokens"),
			     jsonx_get_int(usage, "cached_tokens"),
			     jsonx_get_int(usage, "output_tokens"));
	print_fieldf("Latency", "%.1f ms", (double)jsonx_get_int(story, "latency_us") / 1000);
}

static void print_override(const json_t *override)
{
	int64_t spent_ms = jsonx_get_int(override, "spent_ms");
	char time[AUDIT_TIME_SIZE];

	if (!override)
		return;
	audit_local_time(spent_ms ? spent_ms : jsonx_get_int(override, "expires_ms"), true, time);
	print_fieldf("Override", "%s allowed one retry, %s %s", audit_text_at(override, "approver"),
		     spent_ms ? "used at" : "not used; good until", time);
}

static void print_entries(const char *title, const json_t *entries)
{
	if (json_array_size(entries))
		printf("\n%s\n", title);
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		struct buf label = BUF_INIT;

		buf_add_text(&label, "  ");
		text_escape(&label, audit_text_at(entry, "role"));
		print_field(label.data, jsonx_get_text(entry, "text"));
		buf_release(&label);
	}
}

static void print_block(const char *title, const char *text)
{
	if (!text)
		return;
	printf("\n%s\n%*s", title, BLOCK_INDENT, "");
	print_lines(text, BLOCK_INDENT);
}

static void print_story(const json_t *story)
{
	const json_t *prompt = json_object_get(story, "prompt");

	print_verdict(story);
	print_action(story);
	print_fields(story);
	print_costs(story);
	print_override(json_object_get(story, "override"));
	print_entries("The thread", json_object_get(story, "entries"));
	print_entries("Context sent with the record",
		      json_object_get(json_object_get(story, "record"), "context"));
	print_block("The model's instructions", jsonx_get_text(prompt, "instructions"));
	print_block("The prompt", jsonx_get_text(prompt, "text"));
}

int audit_run_show(struct audit_command *command, struct error *err)
{
	json_t *story;

	if (audit_query_put(&command->source.query, AUDIT_ID, command->operand, err) < 0 ||
	    !(story = audit_source_get(&command->source, prompt_story_query, err)))
		return -1;
	if (command->json)
		jsonx_print(stdout, story);
	else
		print_story(story);
	json_decref(story);
	return 0;
}
