/* What the files that build a tree share. A failure moves the cursor to the end of the text. */
#pragma once

#include "policy/shell/tree.h"

struct parser {
	const char *at;
	int depth; /* levels of nesting that are left */
	bool in_substitution;
	struct redirection *pending, *last_pending; /* heredocs whose bodies follow this line */
	struct script *script;
	struct arena *arena; /* the script's */
};

void parser_fail(struct parser *parser, const char *why);
void parser_doubt(struct parser *parser, const char *why);
/* Goes one level deeper, or fails. The caller adds one to depth when it is done. */
bool parser_enter(struct parser *parser);
/* Skips spaces, continued lines and a comment, and returns the next byte. */
char parser_peek(struct parser *parser);
/* Skips line breaks too, reading the heredocs that start after them. */
void parser_skip_lines(struct parser *parser);
/* Reads commands up to the end, a closing bracket or a keyword that ends a list. */
struct node *parser_read_list(struct parser *parser);

/* The next word, or NULL if an operator or the end comes next. */
struct shell_token *token_read(struct parser *parser);
/* A word that is this very text. */
struct shell_token *token_of(struct parser *parser, const char *text, size_t len);
/* A text in which only $, ` and \ are special, as in a heredoc. It must be NUL-terminated. */
struct shell_token *token_read_document(struct parser *parser, const char *text);
/* Reads ((...)) at the cursor. NULL, having read nothing, if the brackets are two subshells. */
struct shell_token *token_read_arithmetic(struct parser *parser);
/* The length of the variable name that text starts with, or 0. */
size_t token_name_length(const char *text);

/* The redirection at the cursor, or NULL. */
struct redirection *redirection_read(struct parser *parser);
/* Reads the bodies of the pending heredocs. The cursor is at the start of a line. */
void redirection_read_bodies(struct parser *parser);
