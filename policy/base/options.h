/* Command-line options from a table. Main thread only, since getopt keeps its state in globals. */
#pragma once

/* One of flag, value and list is set. An alias is a second row with the same target. */
struct option_row {
	const char *name;
	char letter;          /* or 0 */
	bool *flag;           /* set to true */
	const char **value;   /* borrowed from argv; the last one given wins */
	struct strlist *list; /* a copy of each one given */
};

enum option_order {
	OPTIONS_ANYWHERE, /* options may follow operands; argv is reordered */
	OPTIONS_FIRST,    /* the first operand starts a command, whose options are its own */
};

/*
 * argv[0] is the subcommand's name, and rows ends with a zeroed row. Returns the index of the
 * first operand, which is argc if there is none, or -1.
 */
MUST_CHECK int options_parse(const struct option_row *rows, enum option_order order, int argc,
			     char **argv, struct error *err);
