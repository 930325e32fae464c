/* The words of one command: what shell reading makes, and what rules match. */
#pragma once

enum word_flag {
	WORD_UNKNOWN = 1, /* holds an expansion; text has it as written, or has its likely value */
	WORD_GLOB = 2,    /* a pattern that the shell matches against file names */
	WORD_HOME = 4,    /* starts with a ~ that the shell expands, or stands for $HOME */
	WORD_PIPE = 8,    /* all of it is one <(...) or >(...); it is unknown too */
	WORD_ARRAY = 16,  /* the NAME= of an assignment to an array; unknown too */
};

/* An argument after quote removal. With no flag, text is exactly what the program gets. */
struct word {
	const char *text;
	unsigned flags;
};

struct words {
	struct word *items;
	size_t count;
};
