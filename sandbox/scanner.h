/*
 * The scanner: a helper that finds the secrets in a dotfile's text, and puts them back into an
 * edited copy. It is sent all that it needs with each text, and has no files and no network.
 */
#pragma once

/* Its set-up message is empty. */
enum scanner_message {
	/* The decoy key, a path, whether that file holds logins, and its real text. */
	SCANNER_SHOW = 1,
	SCANNER_RESTORE, /* the same, and the edited text */
	SCANNER_DONE,    /* the result of dotfile_show() or dotfile_restore(), and its text */
};

/* Serves the supervisor on stdin. */
_Noreturn void scanner_serve(void);
