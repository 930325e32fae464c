/* The lines in which a waiting review is put to a person, made from its stored, masked record. */
#include "reviewer/http/routes.h"

enum { LONG_ACTION_BYTES = 800 };

/* Evidence that changes what the action means. */
static const struct {
	const char *label;
	const char *key;
} facts[] = {
	{ "Input", "stdin" },
	{ "Link to", "link_target" },
	{ "Link at", "hard_link" },
	{ "Moved to", "moved_to" },
	{ "Replaces", "first_overwrite" },
	{ "Deletes", "first_delete" },
	{ "Undo", "undo" },
};

static void add_row(json_t *lines, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	char *line = mem_printf("%-9s%s", label, text);
	json_array_append_new(lines, jsonx_text(line));
	free(line);
}

static void add_caller(json_t *lines, const json_t *argv)
{
	struct buf words = BUF_INIT;

	for (size_t i = 0; json_is_string(json_array_get(argv, i)); i++) {
		buf_add_text(&words, i ? " " : "");
		text_quote_shell(&words, json_string_value(json_array_get(argv, i)));
	}
	add_row(lines, "Done by", buf_text(&words));
	buf_release(&words);
}

static void add_loss(json_t *lines, const json_t *item)
{
	const json_t *now = json_object_get(item, "now"), *tree = now ? now : item;
	struct buf text = BUF_INIT;
	int64_t files = jsonx_get_int(tree, "files");

	if (jsonx_get_int(tree, "folders") && jsonx_get_text(item, "path"))
		buf_printf(&text, "%s%s%" PRId64 " file%s, %" PRId64 " bytes, in %s",
			   now ? "perhaps " : "",
			   jsonx_get_flag(tree, "incomplete") ? "at least " : "", files,
			   files == 1 ? "" : "s", jsonx_get_int(tree, "bytes"),
			   jsonx_get_text(item, "path"));
	add_row(lines, "At stake", buf_text(&text));
	buf_release(&text);
}

static void add_signal(json_t *lines, const json_t *item)
{
	const json_t *own = json_object_get(item, "started_by_run");
	char *text = mem_printf("%s (%" PRId64 "), which this run %s", jsonx_get_text(item, "name"),
				jsonx_get_int(item, "pid"),
				json_is_true(own) ? "started" : "did not start");

	add_row(lines, "Signals", own ? text : NULL);
	free(text);
}

/* What is marked in one list of the evidence. */
static void add_unknown(json_t *lines, const json_t *items)
{
	for (size_t i = 0; i < json_array_size(items); i++) {
		const json_t *item = json_array_get(items, i);
		const char *why = jsonx_get_text(item, "unknown"),
			   *what = jsonx_get_text(item, json_object_get(item, "path") ? "path"
										      : "target");
		char *text = why ? mem_printf("%s: %s", what ? what : "more of it", why) : NULL;

		add_row(lines, "Unknown", text ? text : json_string_value(item));
		free(text);
	}
}

static void add_pair(json_t *lines, const char *label, const char *one, const char *other)
{
	char *text = one && other ? mem_printf("%s: %s", one, other) : NULL;

	add_row(lines, label, text);
	free(text);
}

static void add_push(json_t *lines, const json_t *push)
{
	json_t *item;
	size_t i;

	json_array_foreach (json_object_get(push, "commits"), i, item)
		add_row(lines, "Commit", json_string_value(item));
	json_array_foreach (json_object_get(push, "refs"), i, item)
		add_pair(lines, "Ref", jsonx_get_text(item, "ref"), jsonx_get_text(item, "change"));
	json_array_foreach (json_object_get(push, "secrets"), i, item)
		add_pair(lines, "Secret", jsonx_get_text(item, "in"),
			 jsonx_get_text(item, "found"));
	add_unknown(lines, json_object_get(push, "unknown"));
}

static void add_evidence(json_t *lines, const json_t *evidence)
{
	static const char *const marked[] = { "scripts", "deletes", "sends", "signals", "unknown" };
	const json_t *scripts = json_object_get(evidence, "scripts");
	const json_t *sends = json_object_get(evidence, "sends");
	const json_t *signals = json_object_get(evidence, "signals");
	const json_t *deletes = json_object_get(evidence, "deletes");

	for (size_t i = 0; i < json_array_size(scripts); i++)
		add_row(lines, "It runs", jsonx_get_text(json_array_get(scripts, i), "path"));
	for (size_t i = 0; i < json_array_size(deletes); i++)
		add_loss(lines, json_array_get(deletes, i));
	for (size_t i = 0; i < json_array_size(sends); i++)
		add_row(lines, "Sends", jsonx_get_text(json_array_get(sends, i), "path"));
	for (size_t i = 0; i < json_array_size(signals); i++)
		if (jsonx_get_text(json_array_get(signals, i), "name"))
			add_signal(lines, json_array_get(signals, i));
	for (size_t i = 0; i < COUNT_OF(marked); i++)
		add_unknown(lines, json_object_get(evidence, marked[i]));
	add_row(lines, "Unknown", jsonx_get_text(json_object_get(evidence, "git"), "unknown"));
	add_unknown(lines, jsonx_get_in(evidence, "git", "others"));
	add_push(lines, json_object_get(evidence, "push"));
	add_push(lines, json_object_get(evidence, "expected_push"));
	add_caller(lines, json_object_get(evidence, "caller"));
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		add_row(lines, facts[i].label, jsonx_get_text(evidence, facts[i].key));
	if (jsonx_get_flag(evidence, "protected"))
		add_row(lines, "Beware",
			"this decides what git or an agent runs outside the sandbox");
}

static void add_privileges(json_t *lines, const json_t *privileges)
{
	struct buf text = BUF_INIT;

	for (size_t i = 0; i < json_array_size(privileges); i++)
		buf_printf(&text, "%s%s", i ? ", " : "",
			   json_string_value(json_array_get(privileges, i)));
	add_row(lines, "Gives", buf_text(&text));
	buf_release(&text);
}

/* The action is shown whole, and after what the agent says, which so cannot push it off screen. */
static void add_review(json_t *lines, const struct record *record, const struct verdict *verdict)
{
	struct buf action = BUF_INIT;

	action_describe(&record->action, &action);
	add_row(lines, "Review", verdict->id);
	add_row(lines, "Because", verdict->reason);
	add_row(lines, "It says", record->justification);
	add_evidence(lines, record->evidence);
	add_privileges(lines, record->privileges);
	add_row(lines, "Folder", record->action.cwd);
	add_row(lines, "Action", buf_text(&action));
	if (action.len > LONG_ACTION_BYTES)
		json_array_append_new(
			lines,
			json_sprintf("The action has %zu bytes: scroll up to read all of it.",
				     action.len));
	buf_release(&action);
}

static void reply_lines(struct api_call *call, const struct verdict *verdict)
{
	json_t *lines = json_array();

	if (verdict->status == STATUS_PENDING)
		add_review(lines, call->request.pending, verdict);
	http_exchange_reply_json(call->exchange, 200, json_pack("{so}", "lines", lines));
}

void question_route_get(struct api_call *call)
{
	call->reply = reply_lines;
	engine_get_verdict(&call->server->engine, &call->request, call->name, 0);
}
