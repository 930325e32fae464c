/*
 * Finds where the secrets in a settings file are, so that each can be replaced and the file stay
 * valid. Unlike a mask, a find is a whole value, and never a reference, a command or a path.
 * Linear; safe from any thread.
 */
#pragma once

enum settings_style {
	SETTINGS_LOGINS, /* known to hold logins: a secret's name is enough, whatever the value */
	SETTINGS_PLAIN,
	SETTINGS_SHELL,
	SETTINGS_CODE,  /* only a string that is like no word */
	SETTINGS_VALUE, /* named as a secret, which its first line is */
};

/* By the file's name and first line. Never SETTINGS_LOGINS. */
enum settings_style settings_style_of(const char *name, const char *text);
/* One flag for each byte of a text that a NUL follows, and a false one: is it of a secret? */
MUST_CHECK bool *settings_scan(const char *text, size_t len, enum settings_style style);
