/*
 * Finds every command that a shell string or an argv would run, without running anything. It reads
 * bash's grammar, follows variables, cd and functions where their values are written in the text,
 * and looks inside wrappers. What it cannot know it marks. No I/O; safe from any thread.
 */
#pragma once

#include "policy/action.h"
#include "policy/base/arena.h"
#include "policy/known/programs.h"
#include "policy/words.h"

enum {
	SCRIPT_MAX_BYTES = 1 << 20,
	SCRIPT_MAX_DEPTH = 100, /* of nested commands, expansions and wrappers */
	SCRIPT_MAX_PARTS = 20000,
	SCRIPT_MAX_BINDINGS = 2000,    /* assignments, cds and functions in force at once */
	SCRIPT_MAX_MEMORY = 128 << 20, /* for the tree and everything that it expands to */
};

#define SCRIPT_AMBIGUOUS "shells read it in different ways"
#define SCRIPT_TOO_DEEP "it nests too deeply"
#define SCRIPT_TOO_LARGE "it is too large, or expands to too much"

/* A file that the shell opens for a part. Copies of descriptors and heredocs are not listed. */
struct redirect {
	struct word path;
	bool writes;
	struct redirect *next;
};

/* A change of the working folder. The first one of a script is to the folder where it starts. */
struct folder_change {
	struct word to; /* its text is NULL when it is not known */
	bool physical;  /* links are followed before "..", as chdir() does */
	/* For the parts from this index on, it may have failed; or it may not have run at all. */
	size_t may_fail_from, may_skip_from;
	const struct folder_change *before;
};

/*
 * One command. A wrapper is a part, and so is what it runs: `sudo git -C x push` gives itself,
 * `git -C x push` and `git push`. Bare assignments and redirections give a part without words.
 */
struct part {
	struct words words;
	struct words assignments; /* NAME=VALUE */
	struct redirect *redirects;
	const char *cwd;                           /* absolute; NULL when it is not known */
	bool cwd_unsure;                           /* a cd may have failed or been skipped */
	const struct folder_change *folder_change; /* the last of those that lead to cwd */
	/* Later parts below this index may run before it ends, as in a pipeline or a loop. */
	size_t overlaps_until;
	bool repeats;     /* in a loop, so it may come after itself */
	bool unmodelled;  /* a wrapper with an option that is not in its table */
	bool fed;         /* its input is a pipe, a heredoc or a file */
	bool diverted;    /* its output goes to another command, or into a group's redirection */
	bool conditional; /* in a branch or loop, or after || or ! */
	bool dormant;     /* in a function that nothing is seen to call */
	/* It does nothing of its own but run the parts within it, or set shell variables. */
	bool transparent;
	size_t inner_at;            /* where among its words the parts within it start */
	const struct word *file;    /* the shell script that it runs or sources, or NULL */
	const struct part *wrapper; /* the part that runs this one, or NULL */
	size_t index;               /* its place in the list */
	struct part *next;
};

struct script {
	struct part *parts; /* a wrapper comes before what it runs */
	size_t count;
	/* Why it could not be read to its end, or NULL. The parts found until then are listed. */
	const char *error;
	/* Why it may do more than its parts show, or NULL. */
	const char *doubt;
	bool doubted_outside; /* some doubt is not about what a wrapper runs */
	struct arena arena;   /* owns all of the above */
};

/*
 * Both always fill script, which borrows from their arguments. cwd may be NULL. wrappers, which may
 * be NULL, are the user's own: each is the words before the wrapped command, such as "rtk proxy".
 */
void script_init(struct script *script, const char *text, const char *cwd,
		 const struct strlist *wrappers);
/* Reads the command of an action, or the one behind it. With none there are no parts. */
void script_init_action(struct script *script, const struct action *action,
			const struct strlist *wrappers);
void script_release(struct script *script);
/* Whether an executable file with this text is run by a shell, going by its first line. */
bool script_is_for_shell(const char *text);

/* part.c: questions about one part. */

/* The program's name without its folder; "" when the part has no words. */
const char *part_program(const struct part *part);
/* The text of a word; NULL past the last one. */
const char *part_word(const struct part *part, size_t index);
/* Whether the part has an option, by letter (also in a cluster) or name; either may be 0. */
bool part_has_option(const struct part *part, char letter, const char *name);
/* Whether a word after the program matches one of the patterns, as in text_list_matches(). */
bool part_has_argument(const struct part *part, const char *patterns);
/* The absolute path that a word names, for the caller to free; NULL when it is not known. */
MUST_CHECK char *part_path(const struct part *part, const struct word *word);
/* Appends the assignments, words and redirections much as a shell would read them. */
void part_describe(const struct part *part, struct buf *out);
/* How many of the part's first words spell a name such as "git add"; 0 if they do not. */
size_t part_match_name(const struct part *part, const char *name);
/* Whether its program and next two words are in these lists. The last two may be NULL, for any. */
bool part_is_among(const struct part *part, const char *programs, const char *subcommands,
		   const char *verbs);
/* Whether its program is one of the built-in wrappers of wrapper.c. */
bool part_is_wrapper(const struct part *part);
/* Whether another part runs within it. */
bool part_wraps(const struct part *part);
bool part_has_unknown_word(const struct part *part);
