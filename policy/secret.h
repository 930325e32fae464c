/* What secrets look like, and the names that they go by. policy/mask.h finds them in a text. */
#pragma once

#include "policy/base/compiler.h"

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

enum secret_kind secret_kind_of_name(const char *name, size_t len);
enum secret_kind secret_kind_of_flag(const char *flag, size_t len);
/* Whether a value can be such a secret. With apart, an ordinary word cannot. */
bool secret_fits(enum secret_kind kind, const char *value, size_t len, bool apart);
/* Whether a run of base64 within a private key can be part of it, and is no word or path. */
bool secret_is_key_line(const char *run, size_t len);
bool secret_is_relative_path(const char *value, size_t len);
/* The "@host.domain" in a value, which says where an action goes; or NULL. */
const char *secret_find_host(const char *value, size_t len);
/* The length of the vendor's token that text starts with, or 0. *prefix bytes say whose it is. */
size_t secret_issued(const char *text, size_t len, size_t *prefix);
bool secret_is_scheme(const char *word, size_t len);
/* Whether the word names a command whose -p gives a password. */
bool secret_takes_p(const char *word, size_t len);
/* Whether an environment variable's name marks it as a secret. */
bool secret_is_variable(const char *name);
