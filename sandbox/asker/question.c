#include "sandbox/asker/question.h"

#include "sandbox/asker/keys.h"
#include "sandbox/asker/reviewer_client.h"
#include "sandbox/asker/screen.h"
#include "sandbox/tty.h"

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

static void show(const struct question *question, const char *text)
{
	tty_write(question->screen->fd, text, strlen(text));
}

static void show_choices(const struct question *question)
{
	show(question, question->can_remember ? "Allow? [y]es, once / [a]lways / [n]o / ne[v]er: "
					      : "Allow? [y]es, once / [n]o: ");
}

static void show_question(const struct question *question, const struct strlist *lines)
{
	struct buf out = BUF_INIT;

	buf_add_text(&out, PLAIN_SCREEN "approvd: this needs your approval\n");
	for (size_t i = 0; i < lines->count; i++) {
		buf_add_text(&out, "  ");
		text_escape(&out, lines->items[i]);
		buf_add_char(&out, '\n');
	}
	if (question->can_remember)
		buf_printf(&out, "Always and never add a rule for %s.\n",
			   question->is_of_host
				   ? "this host"
				   : "all that this command does, with any further arguments");
	show(question, out.data);
	show_choices(question);
	buf_release(&out);
}

static const struct answer_choice *submit(const struct question *question,
					  struct typed_answer *answer)
{
	answer->text[answer->len] = '\0';
	answer->len = 0;
	show(question, "\n");
	for (size_t i = 0; i < COUNT_OF(choices); i++)
		if ((text_is(answer->text, choices[i].word) ||
		     text_is(answer->text, choices[i].letter)) &&
		    (!choices[i].remember || question->can_remember))
			return &choices[i];
	show_choices(question);
	return NULL;
}

/* An answer is a whole line, so that a message being typed for the agent is not taken for one. */
static const struct answer_choice *press(const struct question *question,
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
static const struct answer_choice *listen_briefly(const struct question *question,
						  struct typed_answer *answer)
{
	struct pollfd watched[] = { { question->screen->fd, POLLIN, 0 },
				    { question->cancel, POLLIN, 0 } };
	const struct answer_choice *choice = NULL;
	char bytes[256];

	if (poll(watched, COUNT_OF(watched), RECHECK_MS) <= 0 || watched[1].revents)
		return NULL;
	if (watched[0].revents != POLLIN)
		return &choices[0];
	ssize_t len = read(question->screen->fd, bytes, sizeof(bytes));
	for (ssize_t i = 0; i < len && !choice; i++)
		choice = press(question, answer, keys_decode(&answer->keys, bytes[i]));
	keys_settle(&answer->keys);
	return choice;
}

static void recheck(const struct question *question, struct verdict *verdict)
{
	reviewer_client_wait(question->client, verdict->id, 0, question->cancel, verdict);
}

/* Returns NULL when the review was settled in another way. */
static const struct answer_choice *await_choice(const struct question *question,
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

static enum decision carry_out(const struct question *question, const struct answer_choice *choice,
			       struct verdict *verdict)
{
	struct verdict answered;
	struct error err;

	if (reviewer_client_answer(question->client, verdict->id, choice->allow, &answered, &err) <
	    0) {
		verdict_fail(verdict, "the answer was not taken: %s", err.text);
		return DECISION_REVIEW;
	}
	*verdict = answered;
	if (!choice->remember)
		return DECISION_REVIEW;
	return choice->allow ? DECISION_ALLOW : DECISION_DENY;
}

enum decision question_settle(const struct question *question, struct verdict *verdict)
{
	while (!screen_borrow(question->screen)) {
		poll(&(struct pollfd){ question->cancel, POLLIN, 0 }, 1, RECHECK_MS);
		recheck(question, verdict);
		if (verdict->status != STATUS_PENDING)
			return DECISION_REVIEW;
	}
	const struct answer_choice *choice = await_choice(question, verdict);
	screen_give_back(question->screen);
	if (choice)
		return carry_out(question, choice, verdict);
	if (verdict->status == STATUS_PENDING)
		recheck(question, verdict);
	return DECISION_REVIEW;
}
