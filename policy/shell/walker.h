/*
 * What the files that turn a tree into parts share. The walker goes through the tree in the order
 * in which a shell would run it, taking every branch, and keeps what is known of the shell's state.
 */
#pragma once

#include "policy/shell/flags.h"
#include "policy/shell/tree.h"

enum binding_kind {
	BINDING_VARIABLE,
	BINDING_FOLDER, /* the working folder; without a value it is not known */
	BINDING_FUNCTION,
	BINDING_FENCE, /* variables from before it may have changed, or may not be exported */
};

/* The state is a stack of these, newest first, so a subshell ends by going back to an older top. */
struct binding {
	enum binding_kind kind;
	const char *name;
	struct words value; /* one word, or an array's */
	bool unsure;        /* it was set by a command that may not have run */
	bool called;
	const struct node *body;
	struct folder_change *folder_change;
	size_t height;
	struct binding *older;
};

/* Collects what commands print, for a pipe, a substitution or a file. */
struct sink {
	struct buf text;
	unsigned flags;
};

struct walker {
	struct script *script;
	struct arena *arena; /* the script's */
	const struct strlist *wrappers;
	struct part **link; /* where the next part goes */
	struct binding *top;
	struct binding **functions;
	size_t function_count;
	int depth; /* levels of nesting that are left */
	size_t steps;
	struct map files; /* a path -> the sink of what the script writes there */

	/* What holds for the command at hand. Whoever changes it puts it back. */
	struct walk_context {
		const struct part *wrapper;
		struct word input; /* its text is NULL unless the script spells it out */
		bool fed;
		bool diverted;
		bool conditional;
		bool dormant;
		struct sink *sink; /* NULL when nothing reads the output */
	} now;
	struct word piped; /* what the last <(...) printed */
	struct buf spare;  /* memory for the next word that is built */
};

/* script.c */
void walk_doubt(struct walker *walker, const char *why);
/* Counts work against the limits. False, with the script's error set, once one is passed. */
bool walk_spend(struct walker *walker, size_t steps);
/* Goes one level deeper, or fails. The caller adds one to depth when it is done. */
bool walk_enter(struct walker *walker);
/* Notes that the parts from first on may still run when those below an index do. */
void walk_overlap(struct walker *walker, struct part *first, size_t until, bool repeats);
void walk_node(struct walker *walker, const struct node *node);
/* Walks a subshell and returns what it prints, as far as that is known. */
struct word walk_capture(struct walker *walker, const struct node *node);
/* Walks text that is run as commands of the shell at hand. */
void walk_code(struct walker *walker, struct word code);

/* simple_command.c */
void command_walk(struct walker *walker, const struct node *node);
/* Lists a compound command's redirections, and applies them to walker->now. */
void command_redirect(struct walker *walker, const struct node *node);
struct part *command_add_part(struct walker *walker, struct words words);
/* Runs words as a command within the part at hand. */
void command_run_words(struct walker *walker, struct words words);
/* Walks the functions that were never called. */
void command_walk_dormant(struct walker *walker);

/* scope.c */
struct binding *scope_bind(struct walker *walker, enum binding_kind kind, const char *name,
			   struct words value);
/* The newest binding, or NULL. Sets *unsure, if given, to whether it may no longer hold. */
struct binding *scope_find(struct walker *walker, enum binding_kind kind, const char *name,
			   bool *unsure);
/* Marks what was bound since mark as unsure: everything, or only the working folder. */
void scope_doubt(struct walker *walker, const struct binding *mark, bool only_folder);
void scope_set(struct walker *walker, const char *name, struct word value);
/* Sets the variable of a NAME=VALUE word. */
void scope_assign(struct walker *walker, struct word assignment);
/* Sets $1 and the rest to the words from an index on. */
void scope_set_arguments(struct walker *walker, const struct words *words, size_t from);
/* With NULL, or a folder that is not known, the working folder becomes unknown. */
void scope_change_folder(struct walker *walker, const struct word *folder);
/* The same for a program that calls chdir() itself, and so follows links before "..". */
void scope_move(struct walker *walker, const struct word *folder);
/* The working folder, or NULL. */
const char *scope_folder(struct walker *walker, bool *unsure);

/* expand.c */
void expand_add(struct walker *walker, struct words *words, struct word word);
/* Appends the words that a token becomes, walking the commands within it. */
void expand_words(struct walker *walker, const struct shell_token *token, struct words *words);
/* The same for a place where the shell neither splits nor matches files. */
struct word expand_one(struct walker *walker, const struct shell_token *token);
/* The words from an index on, joined by spaces. */
struct word expand_join(struct walker *walker, const struct words *words, size_t from);

#define BUILTIN_DECLARERS "export declare typeset local readonly"
/* builtin.c: applies what a builtin does to the shell. False if the part is no such builtin. */
bool builtin_run(struct walker *walker, struct part *part);
/* output.c: adds what the part prints to the sink. */
void output_write(struct walker *walker, const struct part *part);
/* Where text that goes to a file is kept; NULL for a device. */
struct sink *written_sink(struct walker *walker, const struct word *file);
/* All that the script has been seen to write to a file. Its text is NULL if there is none. */
struct word written_text(struct walker *walker, const struct word *file);
/* wrapper.c, subshell.c, git_call.c: each walks what the part runs; false if not its kind. */
bool wrapper_run(struct walker *walker, struct part *part);
bool subshell_run(struct walker *walker, struct part *part);
bool git_call_run(struct walker *walker, struct part *part);
/* subshell.c: walks code in a new shell, or the text that a script file is known to hold. */
void subshell_run_code(struct walker *walker, struct word code, const struct words *arguments,
		       size_t from);
/* Walks the value of a NAME=VALUE word if programs run it, as they do a pager or an editor. */
void subshell_run_setting(struct walker *walker, struct word setting);
struct word subshell_file_text(struct walker *walker, const struct part *part);
/* Steps over a shell option that is made of harmless letters, or is such as -o pipefail. */
bool subshell_skip_option(const struct words *words, size_t *at, const char *harmless);
