/* What secrets look like, and the names that they go by. policy/mask.h finds them in a text. */
#pragma once

/* A value is judged by its first SECRET_LOOK_BYTES, which keeps a scan linear. */
enum { SECRET_ISSUED_MIN_BYTES = 19, SECRET_LOOK_BYTES = 96 };

/* What a name says of its value. */
enum secret_kind {
	SECRET_NONE,
	SECRET_MAYBE, /* only if it looks random */
	SECRET_TOKEN,
	SECRET_PASSWORD,
	SECRET_CREDENTIAL, /* a token, perhaps after a scheme such as Basic */
	SECRET_LOGIN,      /* user:password */
};

/* By how the name ends, which is quick; and by any of its parts. */
enum secret_kind secret_kind_of_ending(const char *name, size_t len);
enum secret_kind secret_kind_of_name(const char *name, size_t len);
enum secret_kind secret_kind_of_flag(const char *flag, size_t len);
/* Whether a value can be such a secret. With apart, an ordinary word cannot. */
bool secret_fits(enum secret_kind kind, const char *value, size_t len, bool apart);
/* Whether a run of base64 within a private key can be part of it, and is no word or path. */
bool secret_is_key_line(const char *run, size_t len);
/* Whether what follows an operator is more of a secret, and no program, path or assignment. */
bool secret_is_random_piece(const char *piece, size_t len);
/* Whether a part of a webhook's path is what authorises a post to it. */
bool secret_is_webhook_key(const char *part, size_t len);
bool secret_is_relative_path(const char *value, size_t len);
/* The "@host.domain" in a value, which says where an action goes; or NULL. */
const char *secret_find_host(const char *value, size_t len);
/* The length of the vendor's token that text starts with, or 0. *prefix bytes say whose it is. */
size_t secret_issued(const char *text, size_t len, size_t *prefix);
bool secret_is_scheme(const char *word, size_t len);
/* The set of password options that a command with this word in it has. */
uint64_t secret_program(const char *word, size_t len);
/* Whether a program is known to run neither the value of such an option nor a URL. */
bool secret_is_client(const char *word, size_t len);
/* If flag starts with an option of the set, removes that and returns its length; or 0. */
size_t secret_take_option(uint64_t *programs, const char *flag, size_t len);
/* Whether a command reads a secret from its standard input. */
bool secret_is_read_by(const char *command, size_t len);
/* Whether an environment variable's name marks it as a secret. */
bool secret_is_variable(const char *name);
