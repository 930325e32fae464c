/*
 * The user's logins, each a secret and the one site that it is for. They are read twice by the same
 * code: as they are, and as the sandbox is shown them. What stands in the same place is the decoy.
 * No file that the sandbox can write is read, so nothing inside chooses a site.
 */
#pragma once

#include "policy/base/arena.h"
#include "policy/domain.h"
#include "sandbox/plan/dotfile.h"
#include "sandbox/plan/plan.h"

enum { LOGINS_FILE_MAX_BYTES = 1 << 20 };

enum login_scheme {
	LOGIN_TLS,
	LOGIN_PLAIN,    /* stored for an http:// URL */
	LOGIN_UNSTATED, /* its format has no place for a scheme */
};

struct login {
	char *name;
	struct host_port site; /* the host is a pattern; port 0 is any */
	enum login_scheme scheme;
	char *value;
	bool is_user;           /* of a URL, where a token can stand too */
	struct strlist command; /* if there is one, it prints the real value */
	char *decoy;            /* set by logins_pair() */
};

/* Set the first two; the rest starts zeroed. */
struct logins {
	const struct plan *plan;
	/* Objects with "name" and "hosts", and "env", "env" and "command", or "value" and "decoy".
	 */
	const json_t *declared;
	bool as_shown;
	const json_t *settings_env; /* variables that outrank the environment, or NULL */

	struct login *items;
	size_t count, capacity;
	struct strlist plain_sites;  /* HOST:PORT of each http:// URL in the user's settings */
	struct strlist variables;    /* the names of those that were read and are set */
	struct strlist placeholders; /* NAME=decoy, for those that stand for a command */

	const char *name; /* of the tool whose settings are being read */
	struct strlist files;
	struct hash stamp; /* of those, from before each was read */
	struct arena arena;
	struct dotfile_reader dotfiles;
};

/* Reads them as they are. It runs nothing. */
void logins_read(struct logins *logins);
/* The same, and gives a decoy to each that has one inside. */
void logins_pair(struct logins *logins);
/* Whether no file has changed, come or gone since. */
bool logins_are_current(const struct logins *logins);
void logins_release(struct logins *logins);
/* Gives every name of the loopback as "localhost", as the supervisor does for a forwarded port. */
void logins_normalize(struct host_port *site);

/* The three joined, in upper case and with "_" for punctuation, for the caller to free. */
MUST_CHECK char *logins_spell_variable(const char *prefix, const char *name, const char *suffix);

/* For the readers. What these return belongs to logins, and NULL may be given for any text. */

/* NULL if it is unset or empty. */
const char *logins_variable(struct logins *logins, const char *name);
/* The first that is set, of names between spaces. */
const char *logins_first_variable(struct logins *logins, const char *names);
/* Replaces each ${NAME}, ${env.NAME} and ${NAME:-fallback}. */
const char *logins_expand(struct logins *logins, const char *text);
/* The string at key, expanded. */
const char *logins_setting(struct logins *logins, const json_t *object, const char *key);
/* A file's text, for the caller to free; NULL if it is missing or the sandbox can write it. */
MUST_CHECK char *logins_read_text(struct logins *logins, const char *path);
/*
 * Reads a file, at a path as in a preset, and adds the logins of the URLs in it. Lays what parse
 * makes of it over settings, unless those are NULL.
 */
void logins_read_file(struct logins *logins, const char *path, json_t *(*parse)(const char *text),
		      json_t *settings);
/* site is a URL, or HOST[:PORT]. Returns NULL, and adds nothing, if either is missing. */
struct login *logins_add(struct logins *logins, const char *site, const char *value);
/* The variable gets a decoy inside, for what the command prints. */
void logins_add_command(struct logins *logins, const char *site, const char *variable,
			char *const *command);
/* Adds the login of each URL in the text. */
void logins_add_urls(struct logins *logins, const char *text);

/* forge_logins.c */
void logins_read_gh(struct logins *logins);
void logins_read_glab(struct logins *logins);
void logins_read_netrc(struct logins *logins);
/* git_config_logins.c */
void logins_read_git(struct logins *logins);
/* package_logins.c */
void logins_read_npm(struct logins *logins);
void logins_read_python(struct logins *logins);
void logins_read_cargo(struct logins *logins);
void logins_read_maven(struct logins *logins);
