/*
 * What approvd itself saw come from the user: the command's arguments, its
 * piped input and the keys typed on the terminal. Nothing inside the sandbox can add to it. Safe
 * from any thread.
 */
#pragma once

/* Longer input cannot be vouched for, and older unclaimed messages are forgotten. */
enum { USER_INPUT_MAX_BYTES = 4 << 20, USER_INPUT_MAX_MESSAGES = 16 };

struct user_input;

MUST_CHECK struct user_input *user_input_new(void);
void user_input_free(struct user_input *user_input);

void user_input_add_argument(struct user_input *user_input, const char *argument);
/* More of stdin. Add it before the command can read it. */
void user_input_add_piped(struct user_input *user_input, const char *bytes, size_t len);
/* One read from the terminal, with its editing keys and escape sequences. */
void user_input_add_keys(struct user_input *user_input, const char *bytes, size_t len);

/*
 * A copy of a reported prompt, for the caller to free, if the whole of it came from the user, runs
 * of white space aside: as an argument, the input, or the two joined; or as one message typed or
 * pasted up to an Enter, or several in a row. If the agent completed a typed @file or /command,
 * the message as it was typed. Otherwise NULL: a part of what the user said does not count, since
 * it may lack a "not". A match is used up, with all that came before it.
 */
MUST_CHECK char *user_input_claim(struct user_input *user_input, const char *prompt);

/* For an agent whose hook may never report a prompt: keeps all from now on, with its launch. */
void user_input_keep_all(struct user_input *user_input, char *const *argv);
/* Fills an empty list with what has been kept since the last time. It uses up no claim. */
void user_input_take_new(struct user_input *user_input, struct strlist *texts);
/* Uses up a typed message that starts with "!" and fits. The caller frees it. Otherwise NULL. */
MUST_CHECK char *user_input_claim_command(struct user_input *user_input,
					  bool (*fits)(const char *message, const void *arg),
					  const void *arg);
