#include "sandbox/supervisor/terminal/question.h"

#include "policy/rules/remember.h"
#include "sandbox/supervisor/reviewer_client.h"
#include "sandbox/supervisor/terminal/keys.h"
#include "sandbox/supervisor/terminal/terminal.h"

enum { RECHECK_MS = 200, ANSWER_MAX_BYTES = 16 };

/*
 * Undoes what the command may have set to disguise the question: an unfinished sequence, colours,
 * another character set, no wrapping, a frozen screen, and text below the cursor.
 */
#define PLAIN_SCREEN "\030\033\\\033[0m\033(B\017\033[?7h\033[?2026l\n\033[J"

static const struct answer_choice {
	const char *word;
	const char *letter;
	bool allow;
	bool remember;
} choices[] = {
	{ "no", "n", false, false },
	{ "yes", "y", true, false },
	{ "always", "a", true, true },
	{ "never", "v", false, true },
};

struct typed_answer {
	struct keys keys;
	char text[ANSWER_MAX_BYTES + 1];
	size_t len;
};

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

	jsonx_quote_shell(&words, argv);
	add_row(out, "Done by", buf_text(&words));
	buf_release(&words);
}

static void add_loss(struct buf *out, const json_t *tree)
{
	struct buf text = BUF_INIT;
	int64_t files = jsonx_get_int(tree, "files");

	if (jsonx_get_int(tree, "folders"))
		buf_printf(&text, "%s%" PRId64 " file%s, %" PRId64 " bytes, in %s",
			   jsonx_get_flag(tree, "incomplete") ? "at least " : "", files,
			   files == 1 ? "" : "s", jsonx_get_int(tree, "bytes"),
			   jsonx_get_text(tree, "path"));
	add_row(out, "At stake", buf_text(&text));
	buf_release(&text);
}

static void add_evidence(struct buf *out, const json_t *evidence)
{
	const json_t *scripts = json_object_get(evidence, "scripts");
	const json_t *deletes = json_object_get(evidence, "deletes");

	for (size_t i = 0; i < json_array_size(scripts); i++)
		add_row(out, "It runs", jsonx_get_text(json_array_get(scripts, i), "path"));
	for (size_t i = 0; i < json_array_size(deletes); i++)
		add_loss(out, json_array_get(deletes, i));
	add_caller(out, json_object_get(evidence, "caller"));
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		add_row(out, facts[i].label, jsonx_get_text(evidence, facts[i].key));
	if (jsonx_get_flag(evidence, "protected"))
		add_row(out, "Beware",
			"this decides what git or an agent runs outside the sandbox");
}

static void show(const struct terminal_question *question, const char *text)
{
	terminal_write(question->terminal->fd, text, strlen(text));
}

static bool can_remember(const struct terminal_question *question)
{
	return question->rules_folder && question->rule_heads->count;
}

static void show_choices(const struct terminal_question *question)
{
	show(question, can_remember(question) ? "Allow? [y]es, once / [a]lways / [n]o / ne[v]er: "
					      : "Allow? [y]es, once / [n]o: ");
}

/* The action is shown whole, and after what the agent says, which so cannot push it off screen. */
static void show_question(const struct terminal_question *question, const struct verdict *verdict)
{
	struct buf out = BUF_INIT, action = BUF_INIT;

	action_describe(question->action, &action);
	buf_add_text(&out, PLAIN_SCREEN "approvd: this needs your approval\n");
	add_row(&out, "Review", verdict->id);
	add_row(&out, "Because", verdict->reason);
	add_row(&out, "It says", question->justification);
	add_evidence(&out, question->evidence);
	add_row(&out, "Folder", question->action->cwd);
	add_row(&out, "Action", buf_text(&action));
	if (action.len > LONG_ACTION_BYTES)
		buf_printf(&out, "  The action has %zu bytes: scroll up to read all of it.\n",
			   action.len);
	if (can_remember(question))
		buf_printf(&out, "Always and never add a rule for %s.\n",
			   question->action->host
				   ? "this host"
				   : "all that this command does, with any further arguments");
	show(question, out.data);
	show_choices(question);
	buf_release(&action);
	buf_release(&out);
}

static const struct answer_choice *submit(const struct terminal_question *question,
					  struct typed_answer *answer)
{
	answer->text[answer->len] = '\0';
	answer->len = 0;
	show(question, "\n");
	for (size_t i = 0; i < COUNT_OF(choices); i++)
		if ((text_is(answer->text, choices[i].word) ||
		     text_is(answer->text, choices[i].letter)) &&
		    (!choices[i].remember || can_remember(question)))
			return &choices[i];
	show_choices(question);
	return NULL;
}

/* An answer is a whole line, so that a message being typed for the agent is not taken for one. */
static const struct answer_choice *press(const struct terminal_question *question,
					 struct typed_answer *answer, struct keystroke key)
{
	if (key.kind == KEY_CANCEL) {
		show(question, "\n");
		return &choices[0];
	}
	if (key.kind == KEY_ENTER || key.kind == KEY_NEWLINE)
		return submit(question, answer);
	if (key.kind == KEY_BACKSPACE && answer->len) {
		answer->len--;
		show(question, "\b \b");
	}
	if (key.kind == KEY_TEXT && answer->len < ANSWER_MAX_BYTES) {
		char byte = isprint((unsigned char)key.byte) ? key.byte : (char)'?';

		answer->text[answer->len++] = (char)tolower(byte);
		show(question, (char[]){ byte, '\0' });
	}
	return NULL;
}

/* Waits a moment for keys. A terminal that has gone answers no. */
static const struct answer_choice *listen_briefly(const struct terminal_question *question,
						  struct typed_answer *answer)
{
	struct pollfd watched[] = { { question->terminal->fd, POLLIN, 0 },
				    { question->cancel, POLLIN, 0 } };
	const struct answer_choice *choice = NULL;
	char bytes[256];

	if (poll(watched, COUNT_OF(watched), RECHECK_MS) <= 0 || watched[1].revents)
		return NULL;
	if (watched[0].revents != POLLIN)
		return &choices[0];
	ssize_t len = read(question->terminal->fd, bytes, sizeof(bytes));
	for (ssize_t i = 0; i < len && !choice; i++)
		choice = press(question, answer, keys_decode(&answer->keys, bytes[i]));
	keys_settle(&answer->keys);
	return choice;
}

static void recheck(const struct terminal_question *question, struct verdict *verdict)
{
	reviewer_client_wait(question->client, verdict->id, 0, question->cancel, verdict);
}

/* Returns NULL when the review was settled in another way. */
static const struct answer_choice *await_choice(const struct terminal_question *question,
						struct verdict *verdict)
{
	const struct answer_choice *choice;
	struct typed_answer answer = { 0 };

	show_question(question, verdict);
	do {
		choice = listen_briefly(question, &answer);
		recheck(question, verdict);
	} while (!choice && verdict->status == STATUS_PENDING);
	if (!choice)
		show(question, "\n");
	return verdict->status == STATUS_PENDING ? choice : NULL;
}

static void carry_out(const struct terminal_question *question, const struct answer_choice *choice,
		      struct verdict *verdict)
{
	struct verdict answered;
	struct error err;

	if (reviewer_client_answer(question->client, verdict->id, choice->allow, &answered, &err) <
	    0) {
		verdict_fail(verdict, "the answer was not taken: %s", err.text);
		return;
	}
	*verdict = answered;
	if (!choice->remember)
		return;
	if (remember_rules(question->rules_folder, question->rule_heads, choice->allow, &err) < 0)
		terminal_say(question->terminal, "the answer holds only this once: %s", err.text);
	else
		terminal_say(question->terminal, "added a rule to %s/default.rules",
			     question->rules_folder);
}

void question_settle(const struct terminal_question *question, struct verdict *verdict)
{
	if (!terminal_may_read(question->terminal->fd))
		terminal_say(question->terminal, QUESTION_ELSEWHERE, verdict->id);
	while (!terminal_borrow(question->terminal)) {
		poll(&(struct pollfd){ question->cancel, POLLIN, 0 }, 1, RECHECK_MS);
		recheck(question, verdict);
		if (verdict->status != STATUS_PENDING)
			return;
	}
	const struct answer_choice *choice = await_choice(question, verdict);
	terminal_give_back(question->terminal);
	if (choice)
		carry_out(question, choice, verdict);
}
