/* The endpoint's bearer tokens. Only a hash of each is kept. Changes need a transaction. */
#pragma once

#include "store/store.h"

enum { TOKEN_ID_SIZE = 13, TOKEN_TEXT_SIZE = sizeof("approvd_") + TOKEN_ID_SIZE + 48 };

enum role { ROLE_NONE, ROLE_AGENT, ROLE_APPROVER, ROLE_AUDITOR, ROLE_ADMIN };
/* By value; ROLE_NONE's is NULL. */
extern const char *const token_role_names[5];

/* A plain value, with nothing secret in it. Zeroed, it has no role. */
struct token {
	char id[TOKEN_ID_SIZE];
	enum role role;
	char subject[FIELD_NAME_MAX_BYTES + 1];
	char tenant[FIELD_NAME_MAX_BYTES + 1];
	int64_t created_ms;
	int64_t expires_ms; /* 0 is never */
	int64_t revoked_ms; /* 0 is not revoked */
};

/*
 * The caller sets role, subject, tenant and expires_ms; an empty subject becomes the token's id.
 * Fills in the rest, and text, which cannot be had again.
 */
MUST_CHECK int token_create(struct store *store, struct token *token, char text[TOKEN_TEXT_SIZE],
			    struct error *err);
/*
 * Returns 1 and fills token if text is a token that is neither expired nor revoked, else 0. One
 * look-up by id, then a comparison in constant time.
 */
MUST_CHECK int token_check(struct store *store, const char *text, int64_t now_ms,
			   struct token *token, struct error *err);
/* By its id or its whole text. Returns 1, also if it was revoked before, or 0 if there is none. */
MUST_CHECK int token_revoke(struct store *store, const char *text, struct error *err);
/* A heap array, oldest first, with the expired and revoked ones. Free it after a failure too. */
MUST_CHECK int token_list(struct store *store, struct token **tokens, size_t *count,
			  struct error *err);
