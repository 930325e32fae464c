#include "sandbox/supervisor/words.h"

#include "policy/base/mem.h"
#include "policy/base/strlist.h"
#include "policy/base/text.h"
#include "sandbox/supervisor/terminal/draft.h"

#include <ctype.h>
#include <pthread.h>

struct words {
	pthread_mutex_t lock;
	struct strlist arguments;
	struct buf input;
	bool launch_spent; /* the arguments and the input */
	struct keys keys;
	struct draft draft;
	char *messages[WORDS_MAX_MESSAGES];
	size_t message_count;
};

/* How agents join the argument and the piped input into one prompt. */
static const struct joint {
	bool input_first;
	const char *between;
	const char *end;
} joints[] = {
	{ false, " ", "" },
	{ true, " ", "" },
	{ false, " <stdin> ", " </stdin>" },
};

/* Trims a heap string and makes each run of white space one space, in place. */
static char *squeeze(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		if (!isspace((unsigned char)*in))
			*out++ = *in;
		else if (out > text && in[1] && !isspace((unsigned char)in[1]))
			*out++ = ' ';
	}
	*out = '\0';
	return text;
}

struct words *words_new(void)
{
	struct words *words = mem_alloc(sizeof(*words));

	pthread_mutex_init(&words->lock, NULL);
	return words;
}

static void forget_messages(struct words *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(words->messages[i]);
	words->message_count -= count;
	memmove(words->messages, words->messages + count, words->message_count * sizeof(char *));
}

void words_free(struct words *words)
{
	if (!words)
		return;
	forget_messages(words, words->message_count);
	draft_release(&words->draft);
	buf_release(&words->input);
	strlist_release(&words->arguments);
	pthread_mutex_destroy(&words->lock);
	free(words);
}

void words_add_argument(struct words *words, const char *argument)
{
	pthread_mutex_lock(&words->lock);
	strlist_take(&words->arguments, squeeze(mem_strdup(argument)));
	pthread_mutex_unlock(&words->lock);
}

void words_add_input(struct words *words, const char *bytes, size_t len)
{
	pthread_mutex_lock(&words->lock);
	if (words->input.len + len > WORDS_MAX_INPUT_BYTES || memchr(bytes, 0, len))
		words->launch_spent = true;
	if (!words->launch_spent)
		buf_add(&words->input, bytes, len);
	pthread_mutex_unlock(&words->lock);
}

static void submit(struct words *words)
{
	char *message = squeeze(draft_take(&words->draft));

	if (!*message) {
		free(message);
		return;
	}
	if (words->message_count == WORDS_MAX_MESSAGES)
		forget_messages(words, 1);
	words->messages[words->message_count++] = message;
}

/*
 * An Enter that text follows within one read was pasted, and one after a backslash breaks a line.
 * Tab, like Enter, can accept a completion or queue the message.
 */
void words_add_keys(struct words *words, const char *bytes, size_t len)
{
	const struct buf *before = &words->draft.before;
	bool entered = false;

	pthread_mutex_lock(&words->lock);
	for (size_t i = 0; i < len; i++) {
		struct key key = keys_decode(&words->keys, bytes[i]);

		if (bytes[i] == '\t' && key.kind == KEY_NONE)
			key.kind = KEY_ENTER;
		if (key.kind == KEY_NONE)
			continue;
		if (entered)
			draft_edit(&words->draft, (struct key){ .kind = KEY_NEWLINE });
		entered = key.kind == KEY_ENTER;
		if (entered && before->len && before->data[before->len - 1] == '\\') {
			draft_edit(&words->draft, (struct key){ .kind = KEY_BACKSPACE });
			entered = false;
		}
		if (!entered)
			draft_edit(&words->draft, key);
	}
	keys_settle(&words->keys);
	if (entered)
		submit(words);
	pthread_mutex_unlock(&words->lock);
}

/* Moves *text past prefix, if that is there. */
static bool skip(const char **text, const char *prefix)
{
	if (!text_starts(*text, prefix))
		return false;
	*text += strlen(prefix);
	return true;
}

static bool is_joined(const char *prompt, const char *argument, const char *input)
{
	for (size_t i = 0; i < COUNT_OF(joints); i++) {
		const struct joint *joint = &joints[i];
		const char *rest = prompt;

		if (skip(&rest, joint->input_first ? input : argument) &&
		    skip(&rest, joint->between) &&
		    skip(&rest, joint->input_first ? argument : input) && text_is(rest, joint->end))
			return true;
	}
	return false;
}

static bool came_at_launch(const struct words *words, const char *prompt)
{
	char *input = squeeze(mem_strdup(buf_text(&words->input)));
	bool found = text_is(prompt, input) || strlist_has(&words->arguments, prompt);

	for (size_t i = 0; i < words->arguments.count && !found; i++)
		found = is_joined(prompt, words->arguments.items[i], input);
	free(input);
	return found;
}

/* Moves *text past a message, in which a word that the agent offers to complete stands for any. */
static bool skip_completed(const char **text, const char *message)
{
	for (const char *word = message; *word;) {
		size_t len = strcspn(word, " "), reported = strcspn(*text, " ");
		bool open = word[0] == '@' || (word[0] == '/' && word == message && **text == '/');

		if (open ? !reported : len != reported || strncmp(word, *text, len) != 0)
			return false;
		*text += reported;
		word += len;
		if (skip(&word, " ") && !skip(text, " "))
			return false;
	}
	return true;
}

static bool claim_typed(struct words *words, const char *prompt,
			bool (*skip_message)(const char **, const char *), struct buf *typed)
{
	for (size_t first = 0; first < words->message_count; first++) {
		const char *rest = prompt;

		buf_set_len(typed, 0);
		for (size_t i = first;
		     i < words->message_count && skip_message(&rest, words->messages[i]); i++) {
			buf_printf(typed, "%s%s", i > first ? " " : "", words->messages[i]);
			if (!*rest) {
				forget_messages(words, i + 1);
				return true;
			}
			if (!skip(&rest, " "))
				break;
		}
	}
	return false;
}

char *words_claim(struct words *words, const char *prompt)
{
	char *squeezed = squeeze(mem_strdup(prompt)), *seen = NULL;
	struct buf typed = BUF_INIT;

	pthread_mutex_lock(&words->lock);
	if (*squeezed && ((!words->launch_spent && came_at_launch(words, squeezed)) ||
			  claim_typed(words, squeezed, skip, &typed)))
		seen = mem_strdup(prompt);
	else if (claim_typed(words, squeezed, skip_completed, &typed))
		seen = buf_take(&typed);
	words->launch_spent |= seen != NULL;
	pthread_mutex_unlock(&words->lock);
	buf_release(&typed);
	free(squeezed);
	return seen;
}
