/*
 * Tells whether a place in a text is inside quotes, and who gets the quoted text. Any program may
 * hand an argument to a shell, so quotes make a literal only for the few owners that are known not
 * to. This is no shell parser: whatever it cannot follow has an unknown owner. Linear over one
 * text.
 */
#pragma once

enum quote_owner {
	OWNER_UNKNOWN,
	OWNER_NONE_YET, /* the command's program is still to come */
	OWNER_VARIABLE, /* NAME=, which a program may run, as git does PAGER */
	OWNER_SECRET,   /* the same, with a secret's name */
	OWNER_DECLARED, /* a secret's name starts the line, in a program or in settings */
	OWNER_PRINTER,  /* echo or printf */
	OWNER_CLIENT,   /* a program that runs neither its password option nor its URL */
	OWNER_DATA,     /* a command that runs no argument, and not its input */
};

struct quote_state {
	const char *start, *at, *end;
	enum quote_owner owner;
	int quote; /* the open one, or 0 */
	bool in_comment, after_here_document, lost;
};

void quote_state_init(struct quote_state *state, const char *start, const char *end);
/* Reads up to place, which must not go backwards, and returns the owner there. */
enum quote_owner quote_state_advance(struct quote_state *state, const char *place);
