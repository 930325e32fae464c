/* The one pass over a text that finds its secrets and hides them, for policy/mask.c. */
#pragma once

#include "policy/mask/quote_state.h"
#include "policy/mask/secret_shape.h"

/* What a secret goes on through, besides letters, digits and punctuation that is no operator. */
enum secret_context {
	SECRET_IN_CODE,    /* an operator, but only if what follows it looks random */
	SECRET_IN_SHELL,   /* no operator: the text is known to be a shell's command */
	SECRET_IN_DATA,    /* a single & too */
	SECRET_IN_LITERAL, /* anything but a substitution */
};

/* The caller sets the first three and zeroes the rest. A scan may go on through an argv's words. */
struct secret_scan {
	struct buf *out;
	enum secret_context context; /* of the text outside quotes */
	bool may_be_run; /* the text is an argument of a program that may hand it to a shell */
	enum secret_kind pending; /* the text ended in a flag, whose value is the next one */
	/* Optional: is told of each run that is hidden, and reads assignments by itself. */
	void (*found)(void *arg, const char *at, const char *end);
	void *found_arg;

	const char *start, *end;
	const char *copied;   /* out has everything before this */
	const char *key_line; /* the end of a private key's heading or last line, or NULL */
	const char *unread;   /* programs has the words before this */
	uint64_t programs;    /* of secret_program(), in this command */
	bool in_url, in_webhook;
	struct quote_state quotes;
};

/* Appends to out only when it hid something. kind is what is known of the text's start. */
bool secret_scan_text(struct secret_scan *scan, const char *bytes, size_t len,
		      enum secret_kind kind);
