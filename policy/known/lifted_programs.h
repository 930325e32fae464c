/*
 * The programs that cannot work inside, and what each is given in a sandbox of its own. Every text
 * is a list of words, as for text_list_matches(), unless it says otherwise, and may be NULL.
 */
#pragma once

/* For all: Python imports nothing from the working folder, and no pager or editor gives a shell. */
#define LIFTED_VARIABLES "PYTHONSAFEPATH=1 PAGER=cat MANPAGER=cat EDITOR=false VISUAL=false"

enum { SIGNED_MAX_BYTES = 1 << 20 };

enum lifted_kind {
	LIFTED_CLIENT,
	LIFTED_OPENSSH,     /* has the options of ssh, scp or sftp */
	LIFTED_SIGNS_INPUT, /* signs its stdin */
	LIFTED_SIGNS_FILE,  /* signs its last argument, into that name with ".sig" */
};

/* What the programs of one vendor need. A place is absolute, below the home, or starts at a $NAME.
 */
struct lifted_needs {
	const char *places;   /* opened to it: folders to write, files to read, sockets to reach */
	const char *settings; /* places that name code to run, so that a write is still reviewed */
	bool network;         /* the host's */
	bool follows_links;   /* also those that the sandbox can write; its daemon would anyway */
	const char *host_variable;    /* it has that network too if this names a tcp:// host */
	const char *secret_variables; /* the launcher's, which it gets though they are withheld */
	const char *passed_variables; /* harmless, so taken from inside */
	const char *own_variables;    /* if one is set inside, another service or login is meant */
	const char *set_variables;    /* NAME=value */
	const char *privileges[4];    /* the record's phrases for all this */
};

struct lifted_program {
	const char *names;
	const struct lifted_needs *needs;
	enum lifted_kind kind;
	const char *only_with; /* one argument, without which it is left alone */
	bool only_without_proxy;

	/* For the inspector. A call is arguments, joined by commas. */
	const char *local_calls; /* whole ones, which need nothing */
	/* With these among its arguments, it prints the login, or stores or runs code. */
	const char *revealing_calls;
	const char *settings_options; /* their value names code to run, unless it is in a store */
	const char *unsafe_options;   /* they run code, or show the login or send it elsewhere */
	bool options_first;           /* it reads those two kinds only before a subcommand */
	const char *unsafe_first_options; /* the same, but they mean another thing after one */
	const char *workspace_code;       /* a sentence for the review */
};

/* Ends with a zeroed row. */
extern const struct lifted_program lifted_programs[];

/* By a program's name with no folder; or NULL. */
const struct lifted_program *lifted_program_find(const char *name);
bool lifted_program_signs(const struct lifted_program *program);
