/* The list of scripts while it is gathered: what scripts.c shares with the finders of scripts. */
#pragma once

#include "sandbox/inspector/evidence/facts.h"

/* How a file comes to be run. */
struct script_source {
	const char *kind; /* NULL for a file that the command itself names */
	const char *cwd;  /* where it runs, or NULL */
	enum { READ_AS_OTHER, READ_AS_SHELL, READ_BY_FIRST_LINE } reading;
	enum aspect aspect;
};

struct script_list {
	const struct evidence_view *view;
	json_t *details;
	json_t *items;
	struct strlist seen;
	struct hash rest; /* of those that are not listed */
	size_t shown;     /* bytes of bodies */
	size_t parts;
	size_t read;     /* bytes */
	bool overflowed; /* something that the command itself starts was not looked at */
	int depth;
	bool indirect; /* what is at hand was started by a hook or a package script */

	/* The part at hand, and what has been found for it. */
	struct script_cursor {
		struct changes *changes;
		const struct part *part;
		const char *doubt;        /* why whatever is found may not be what runs, or NULL */
		const char *folder_doubt; /* why its folder is not known, or NULL */
		bool is_marked;           /* an item carries the doubt */
		bool has_code;            /* a script has been found */
	} at;
};

/* Adds the file at an absolute path, and what it starts. Returns whether there is one. */
bool script_list_add_file(struct script_list *list, const char *path, struct script_source source);
/* The same for a word that is read in folder. A file that is not found is noted as unknown. */
void script_list_add_word(struct script_list *list, const char *folder, const struct word *word,
			  struct script_source source);
/* For commands that are not a whole file. path names their place, and need not exist. */
void script_list_add_commands(struct script_list *list, const char *kind, const char *path,
			      const char *text, const char *cwd);
/* An item with no content, for a script that is known to exist. */
void script_list_add_unseen(struct script_list *list, const char *kind, const char *path,
			    const char *why);
/*
 * Notes that the part at hand may run something that is not listed, and marks what is listed from
 * then on. With a NULL why, it does so only if the part's folder is not known.
 */
void script_list_doubt(struct script_list *list, const char *why);
/* The same, if an earlier part may change what is at a path. */
void script_list_check(struct script_list *list, const char *path, enum aspect aspect);
/* Follows an option such as -C. Returns false, with a doubt, if the folder is not known. */
bool script_list_move(struct script_list *list, char **folder, const struct word *word);

/* Each adds what the part at hand runs in a folder, or NULL, if its program is of that kind. */
void package_scripts_find(struct script_list *list, const char *folder);
void runner_scripts_find(struct script_list *list, const char *folder);
