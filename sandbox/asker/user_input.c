#include "sandbox/asker/user_input.h"

#include "sandbox/asker/keys.h"

struct user_input {
	pthread_mutex_t lock;
	struct strlist arguments;
	struct buf input;
	bool launch_spent; /* the arguments and the input */
	struct keys keys;
	struct typed_text typing;
	char *messages[USER_INPUT_MAX_MESSAGES];
	size_t message_count;
	char *commands[USER_INPUT_MAX_MESSAGES]; /* a ring of those with a "!", line ends and all */
	size_t commands_typed;
	/* What user_input_take_new() has yet to give. */
	bool keeps_all;
	struct strlist untaken;
	size_t input_taken;
};

/* How agents join the argument and the piped input into one prompt. */
static const struct joint {
	bool input_first;
	const char *between;
	const char *end;
} joints[] = {
	{ false, " ", "" },
	{ true, " ", "" },
	{ true, "", "" },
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

struct user_input *user_input_new(void)
{
	struct user_input *user_input = mem_alloc(sizeof(*user_input));

	pthread_mutex_init(&user_input->lock, NULL);
	return user_input;
}

static void forget_messages(struct user_input *user_input, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(user_input->messages[i]);
	user_input->message_count -= count;
	memmove(user_input->messages, user_input->messages + count,
		user_input->message_count * sizeof(char *));
}

void user_input_free(struct user_input *user_input)
{
	if (!user_input)
		return;
	forget_messages(user_input, user_input->message_count);
	for (size_t i = 0; i < USER_INPUT_MAX_MESSAGES; i++)
		free(user_input->commands[i]);
	typed_text_release(&user_input->typing);
	buf_release(&user_input->input);
	strlist_release(&user_input->arguments);
	strlist_release(&user_input->untaken);
	pthread_mutex_destroy(&user_input->lock);
	free(user_input);
}

void user_input_add_argument(struct user_input *user_input, const char *argument)
{
	pthread_mutex_lock(&user_input->lock);
	strlist_take(&user_input->arguments, squeeze(mem_strdup(argument)));
	pthread_mutex_unlock(&user_input->lock);
}

void user_input_add_piped(struct user_input *user_input, const char *bytes, size_t len)
{
	pthread_mutex_lock(&user_input->lock);
	if (user_input->input.len + len > USER_INPUT_MAX_BYTES || memchr(bytes, 0, len))
		user_input->launch_spent = true;
	if (!user_input->launch_spent)
		buf_add(&user_input->input, bytes, len);
	pthread_mutex_unlock(&user_input->lock);
}

static void submit(struct user_input *user_input)
{
	char *message = typed_text_take(&user_input->typing);

	if (message[0] == '!') {
		char **command =
			&user_input
				 ->commands[user_input->commands_typed++ % USER_INPUT_MAX_MESSAGES];

		free(*command);
		*command = mem_strdup(message);
	}
	if (!*squeeze(message)) {
		free(message);
		return;
	}
	if (user_input->keeps_all)
		strlist_add(&user_input->untaken, message);
	if (user_input->message_count == USER_INPUT_MAX_MESSAGES)
		forget_messages(user_input, 1);
	user_input->messages[user_input->message_count++] = message;
}

/*
 * An Enter that text follows within one read was pasted, and one after a backslash breaks a line.
 * Tab, like Enter, can accept a completion or queue the message.
 */
void user_input_add_keys(struct user_input *user_input, const char *bytes, size_t len)
{
	const struct buf *before = &user_input->typing.before;
	bool entered = false;

	pthread_mutex_lock(&user_input->lock);
	for (size_t i = 0; i < len; i++) {
		struct keystroke key = keys_decode(&user_input->keys, bytes[i]);

		if (bytes[i] == '\t' && key.kind == KEY_NONE)
			key.kind = KEY_ENTER;
		if (key.kind == KEY_NONE)
			continue;
		if (entered)
			typed_text_edit(&user_input->typing,
					(struct keystroke){ .kind = KEY_NEWLINE });
		entered = key.kind == KEY_ENTER;
		if (entered && before->len && before->data[before->len - 1] == '\\') {
			typed_text_edit(&user_input->typing,
					(struct keystroke){ .kind = KEY_BACKSPACE });
			entered = false;
		}
		if (!entered)
			typed_text_edit(&user_input->typing, key);
	}
	keys_settle(&user_input->keys);
	if (entered)
		submit(user_input);
	pthread_mutex_unlock(&user_input->lock);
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

static bool came_at_launch(const struct user_input *user_input, const char *prompt)
{
	char *input = squeeze(mem_strdup(buf_text(&user_input->input)));
	bool found = text_is(prompt, input) || strlist_has(&user_input->arguments, prompt);

	for (size_t i = 0; i < user_input->arguments.count && !found; i++)
		found = is_joined(prompt, user_input->arguments.items[i], input);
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

static bool claim_typed(struct user_input *user_input, const char *prompt,
			bool (*skip_message)(const char **, const char *), struct buf *typed)
{
	for (size_t first = 0; first < user_input->message_count; first++) {
		const char *rest = prompt;

		buf_set_len(typed, 0);
		for (size_t i = first;
		     i < user_input->message_count && skip_message(&rest, user_input->messages[i]);
		     i++) {
			buf_printf(typed, "%s%s", i > first ? " " : "", user_input->messages[i]);
			if (!*rest) {
				forget_messages(user_input, i + 1);
				return true;
			}
			if (!skip(&rest, " "))
				break;
		}
	}
	return false;
}

char *user_input_claim(struct user_input *user_input, const char *prompt)
{
	char *squeezed = squeeze(mem_strdup(prompt)), *seen = NULL;
	struct buf typed = BUF_INIT;

	pthread_mutex_lock(&user_input->lock);
	if (*squeezed && ((!user_input->launch_spent && came_at_launch(user_input, squeezed)) ||
			  claim_typed(user_input, squeezed, skip, &typed)))
		seen = mem_strdup(prompt);
	else if (claim_typed(user_input, squeezed, skip_completed, &typed))
		seen = buf_take(&typed);
	user_input->launch_spent |= seen != NULL;
	pthread_mutex_unlock(&user_input->lock);
	buf_release(&typed);
	free(squeezed);
	return seen;
}

void user_input_keep_all(struct user_input *user_input, char *const *argv)
{
	char *line = text_shell_line(argv);

	pthread_mutex_lock(&user_input->lock);
	user_input->keeps_all = true;
	strlist_take(&user_input->untaken, mem_printf("I started the agent with: %s", line));
	pthread_mutex_unlock(&user_input->lock);
	free(line);
}

void user_input_take_new(struct user_input *user_input, struct strlist *texts)
{
	pthread_mutex_lock(&user_input->lock);
	*texts = user_input->untaken;
	user_input->untaken = STRLIST_INIT;
	if (user_input->keeps_all && user_input->input_taken < user_input->input.len)
		strlist_add(texts, user_input->input.data + user_input->input_taken);
	user_input->input_taken = user_input->input.len;
	pthread_mutex_unlock(&user_input->lock);
}

char *user_input_claim_command(struct user_input *user_input,
			       bool (*fits)(const char *message, const void *arg), const void *arg)
{
	char *found = NULL;

	pthread_mutex_lock(&user_input->lock);
	for (size_t i = 0; i < USER_INPUT_MAX_MESSAGES && !found; i++) {
		if (user_input->commands[i] && fits(user_input->commands[i], arg)) {
			found = user_input->commands[i];
			user_input->commands[i] = NULL;
		}
	}
	pthread_mutex_unlock(&user_input->lock);
	return found;
}
