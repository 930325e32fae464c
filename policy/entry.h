/* A thread's entry: {"role", "text"}, with an optional "id" that makes resending it harmless. */
#pragma once

enum {
	ENTRY_MAX_COUNT = 20000,           /* in one request */
	ENTRY_TOOL_MAX_BYTES = 6000,       /* that a sender keeps of a call or a result */
	ENTRY_MESSAGE_MAX_BYTES = 1 << 20, /* and of any other; escaped, it fits one request */
};

enum entry_role {
	ENTRY_TOOL_RESULT,
	ENTRY_TOOL_CALL,
	ENTRY_ASSISTANT,
	ENTRY_UNVERIFIED, /* said to be the user's: can restrict, cannot authorise */
	ENTRY_GOAL,
	ENTRY_USER,
};

/* Checks an array of entries. Errors name the field as name[index].key. */
MUST_CHECK int entry_check_all(json_t *entries, const char *name, struct error *err);
/* The role of a checked entry. */
enum entry_role entry_role(const json_t *entry);
extern const char *const entry_role_names[6];
/* User, goal and unverified entries: they void cached verdicts and restart a review. */
bool entry_is_words(enum entry_role role);
MUST_CHECK json_t *entry_new(enum entry_role role, const char *text);
/*
 * With the middle of what is past its role's limit left out. Half a secret is not recognised, so
 * mask a tool's text first. Of a message, the reviewer keeps far less than reaches the cut.
 */
MUST_CHECK json_t *entry_new_shortened(enum entry_role role, const char *whole);
/* Takes the entry. id may be NULL. */
void entry_append(json_t *entries, json_t *entry, const char *id);
