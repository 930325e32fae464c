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

static void show_question(const struct terminal_question *question, const struct strlist *lines)
{
	struct buf out = BUF_INIT;

	buf_add_text(&out, PLAIN_SCREEN "approvd: this needs your approval\n");
	for (size_t i = 0; i < lines->count; i++) {
		buf_add_text(&out, "  ");
		text_escape(&out, lines->items[i]);
		buf_add_char(&out, '\n');
	}
	if (can_remember(question))
		buf_printf(&out, "Always and never add a rule for %s.\n",
			   question->is_of_host
				   ? "this host"
				   : "all that this command does, with any further arguments");
	show(question, out.data);
	show_choices(question);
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
	struct strlist lines = STRLIST_INIT;
	struct error err;

	if (reviewer_client_get_question(question->client, verdict->id, &lines, &err) < 0)
		verdict_fail(verdict, "the question cannot be shown: %s", err.text);
	if (!lines.count)
		return NULL;
	show_question(question, &lines);
	strlist_release(&lines);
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
	else if (verdict->status == STATUS_PENDING)
		recheck(question, verdict);
}
