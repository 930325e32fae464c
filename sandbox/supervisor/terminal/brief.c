#include "sandbox/supervisor/terminal/brief.h"

#include "policy/base/text.h"

#include <inttypes.h>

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

static void add_row(struct buf *out, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	buf_printf(out, "  %-9s", label);
	text_escape(out, text);
	buf_add_char(out, '\n');
}

static void add_caller(struct buf *out, const json_t *argv)
{
	struct buf words = BUF_INIT;

	for (size_t i = 0; i < json_array_size(argv); i++) {
		buf_add_text(&words, i ? " " : "");
		text_quote_shell(&words, json_string_value(json_array_get(argv, i)));
	}
	add_row(out, "Done by", buf_text(&words));
	buf_release(&words);
}

static void add_loss(struct buf *out, const json_t *tree)
{
	struct buf text = BUF_INIT;
	int64_t files = doc_get_int(tree, "files");

	if (doc_get_int(tree, "folders"))
		buf_printf(&text, "%s%" PRId64 " file%s, %" PRId64 " bytes, in %s",
			   doc_get_flag(tree, "incomplete") ? "at least " : "", files,
			   files == 1 ? "" : "s", doc_get_int(tree, "bytes"),
			   doc_get_text(tree, "path"));
	add_row(out, "At stake", buf_text(&text));
	buf_release(&text);
}

static void add_evidence(struct buf *out, const json_t *evidence)
{
	const json_t *scripts = json_object_get(evidence, "scripts");
	const json_t *deletes = json_object_get(evidence, "deletes");

	for (size_t i = 0; i < json_array_size(scripts); i++)
		add_row(out, "It runs", doc_get_text(json_array_get(scripts, i), "path"));
	for (size_t i = 0; i < json_array_size(deletes); i++)
		add_loss(out, json_array_get(deletes, i));
	add_caller(out, json_object_get(evidence, "caller"));
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		add_row(out, facts[i].label, doc_get_text(evidence, facts[i].key));
	if (doc_get_flag(evidence, "protected"))
		add_row(out, "Beware",
			"this decides what git or an agent runs outside the sandbox");
}

/* The action is shown whole, and after what the agent says, which so cannot push it off screen. */
void brief_write(struct buf *out, const struct question *question, const struct verdict *verdict)
{
	struct buf action = BUF_INIT;

	action_describe(question->action, &action);
	add_row(out, "Review", verdict->id);
	add_row(out, "Because", verdict->reason);
	add_row(out, "It says", question->justification);
	add_evidence(out, question->evidence);
	add_row(out, "Folder", question->action->cwd);
	add_row(out, "Action", buf_text(&action));
	if (action.len > LONG_ACTION_BYTES)
		buf_printf(out, "  The action has %zu bytes: scroll up to read all of it.\n",
			   action.len);
	buf_release(&action);
}
