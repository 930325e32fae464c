/* The one pass over a text that finds its secrets and hides them, for policy/mask.c. */
#pragma once

#include "policy/base/buf.h"
#include "policy/secret.h"

/* The caller sets out and zeroes the rest. One scan may go on through the words of an argv. */
struct secret_scan {
	struct buf *out;
	enum secret_kind pending; /* the text ended in a flag, whose value is the next one */

	const char *start, *end;
	const char *copied;   /* out has everything before this */
	const char *key_line; /* the end of a private key's heading or last line, or NULL */
	bool takes_p;         /* in this command, -p gives a password */
};

/* Appends to out only when it hid something. kind is what is known of the text's start. */
bool secret_scan_text(struct secret_scan *scan, const char *bytes, size_t len,
		      enum secret_kind kind);
