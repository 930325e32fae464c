/* The syntax tree of a shell string, in bash's grammar. Nothing in it is expanded yet. */
#pragma once

#include "policy/shell/script.h"

enum piece_kind {
	PIECE_TEXT,
	PIECE_BRACE,    /* an unquoted {, comma or } */
	PIECE_VARIABLE, /* $name or ${name}, with its default in inner */
	PIECE_COMMAND,  /* $(body) or `body` */
	PIECE_PROCESS,  /* <(body) or >(body) */
	PIECE_ARRAY,    /* the (inner) of an assignment */
	PIECE_OPAQUE,   /* arithmetic or another ${...}; inner has the expansions within it */
};

/* Texts are not NUL-terminated. */
struct piece {
	enum piece_kind kind;
	bool quoted;
	bool each;        /* "$@" or "${name[@]}": one word for each element */
	const char *text; /* the literal bytes, or the expansion as it is written */
	size_t len;
	const char *name; /* of a variable; NUL-terminated */
	size_t index;     /* of the one element that is taken from an array */
	struct node *body;
	struct shell_token *inner;
};

/* One word as it is written. */
struct shell_token {
	struct piece *pieces;
	size_t count;
	bool assigns; /* it starts with NAME=, NAME+= or NAME[ */
	struct shell_token *next;
};

enum redirection_kind {
	REDIRECTION_READ,
	REDIRECTION_WRITE,
	REDIRECTION_COPY, /* >& or <&: of a descriptor, or else a write */
	REDIRECTION_STRING,
	REDIRECTION_HEREDOC, /* the target is its body */
};

struct redirection {
	enum redirection_kind kind;
	int fd; /* -1 for {name} */
	bool strips_tabs;
	struct shell_token *target;
	struct redirection *next;
	struct redirection *next_pending;
};

enum node_kind {
	NODE_SIMPLE,
	NODE_TEST, /* [[ words ]] */
	NODE_PIPELINE,
	NODE_LIST,
	NODE_SUBSHELL,
	NODE_BRANCH, /* if, case and ((...)): words are expanded, and any of the children may run */
	NODE_LOOP,   /* while, until, for ((...)) */
	NODE_FOR,
	NODE_FUNCTION,
};

/* What follows an item of a list. */
enum list_operator { JOINT_THEN, JOINT_AND, JOINT_OR, JOINT_BACKGROUND };

struct node {
	enum node_kind kind;
	enum list_operator joint;
	bool negated;
	const char *name; /* of a function, or a loop's variable */
	struct shell_token *words;
	struct redirection *redirections;
	struct node *children;
	struct node *next;
};

/*
 * Returns a list that lives in the script's arena and borrows from text. On a syntax error, or past
 * depth more levels of nesting, it sets the script's error and returns what came before.
 */
struct node *tree_parse(const char *text, int depth, struct script *script);

/* What the files that build a tree share. A failure moves the cursor to the end of the text. */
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

/* The redirection at the cursor, or NULL. */
struct redirection *redirection_read(struct parser *parser);
/* Reads the bodies of the pending heredocs. The cursor is at the start of a line. */
void redirection_read_bodies(struct parser *parser);
