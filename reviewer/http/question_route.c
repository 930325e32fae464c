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

static void add_loss(json_t *lines, const json_t *tree)
{
	struct buf text = BUF_INIT;
	int64_t files = jsonx_get_int(tree, "files");

	if (jsonx_get_int(tree, "folders") && jsonx_get_text(tree, "path"))
		buf_printf(&text, "%s%" PRId64 " file%s, %" PRId64 " bytes, in %s",
			   jsonx_get_flag(tree, "incomplete") ? "at least " : "", files,
			   files == 1 ? "" : "s", jsonx_get_int(tree, "bytes"),
			   jsonx_get_text(tree, "path"));
	add_row(lines, "At stake", buf_text(&text));
	buf_release(&text);
}

static void add_evidence(json_t *lines, const json_t *evidence)
{
	const json_t *scripts = json_object_get(evidence, "scripts");
	const json_t *deletes = json_object_get(evidence, "deletes");

	for (size_t i = 0; i < json_array_size(scripts); i++)
		add_row(lines, "It runs", jsonx_get_text(json_array_get(scripts, i), "path"));
	for (size_t i = 0; i < json_array_size(deletes); i++)
		add_loss(lines, json_array_get(deletes, i));
	add_caller(lines, json_object_get(evidence, "caller"));
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		add_row(lines, facts[i].label, jsonx_get_text(evidence, facts[i].key));
	if (jsonx_get_flag(evidence, "protected"))
		add_row(lines, "Beware",
			"this decides what git or an agent runs outside the sandbox");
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
