#include "store/token.h"

#include "store/internal.h"

#include <nettle/memops.h>

#define PREFIX "approvd_"
#define COLUMNS "id, hash, role, subject, tenant, created_ms, expires_ms, revoked_ms"

const char *const token_role_names[] = { NULL, "agent", "approver", "auditor", "admin" };

/* A token is the prefix, its id, "_" and 192 random bits, which is why a fast hash will do. */
int token_create(struct store *store, struct token *token, char text[TOKEN_TEXT_SIZE],
		 struct error *err)
{
	static const char sql[] =
		"INSERT INTO tokens (" COLUMNS ") VALUES ($1, $2, $3, $4, $5, $6, $7, 0)";
	char secret[TOKEN_TEXT_SIZE - TOKEN_ID_SIZE - sizeof(PREFIX) + 1], hash[HASH_HEX_SIZE];

	hash_random(token->id, sizeof(token->id));
	hash_random(secret, sizeof(secret));
	snprintf(text, TOKEN_TEXT_SIZE, PREFIX "%s_%s", token->id, secret);
	hash_bytes(text, strlen(text), hash);
	if (!token->subject[0])
		text_copy(token->subject, sizeof(token->subject), token->id);
	token->created_ms = clock_wall_ms();
	return db_do(store->db,
		     DB_SQL(sql, db_text(token->id), db_text(hash),
			    db_text(token_role_names[token->role]), db_text(token->subject),
			    db_text(token->tenant), db_int(token->created_ms),
			    db_int(token->expires_ms)),
		     err);
}

static void read_token(struct token *token, const struct db_value *row)
{
	int role = text_index(row[2].text, token_role_names, COUNT_OF(token_role_names));

	*token = (struct token){ .role = role < 0 ? ROLE_NONE : (enum role)role,
				 .created_ms = row[5].number,
				 .expires_ms = row[6].number,
				 .revoked_ms = row[7].number };
	text_copy(token->id, sizeof(token->id), row[0].text);
	text_copy(token->subject, sizeof(token->subject), row[3].text);
	text_copy(token->tenant, sizeof(token->tenant), row[4].text);
}

/* Returns whether text has the form of a token, or with bare, also of an id alone. */
static bool read_id(const char *text, bool bare, char id[TOKEN_ID_SIZE])
{
	bool whole = text_starts(text, PREFIX);

	text += whole ? strlen(PREFIX) : 0;
	text_copy(id, TOKEN_ID_SIZE, text);
	return (whole || bare) && strspn(text, "0123456789abcdef") == TOKEN_ID_SIZE - 1 &&
	       text[TOKEN_ID_SIZE - 1] == (whole ? '_' : '\0');
}

struct token_match {
	char hash[HASH_HEX_SIZE];
	struct token token; /* left with no role unless the hash matches */
};

static bool compare_hash(void *arg, const struct db_value *row)
{
	struct token_match *match = arg;

	if (row[1].len == HASH_HEX_SIZE - 1 && memeql_sec(row[1].text, match->hash, row[1].len))
		read_token(&match->token, row);
	return false;
}

int token_check(struct store *store, const char *text, int64_t now_ms, struct token *token,
		struct error *err)
{
	static const char sql[] = "SELECT " COLUMNS " FROM tokens WHERE id = $1 AND revoked_ms = 0"
				  " AND (expires_ms = 0 OR expires_ms > $2)";
	struct token_match match = { 0 };
	char id[TOKEN_ID_SIZE];

	if (!read_id(text, false, id))
		return 0;
	hash_bytes(text, strlen(text), match.hash);
	if (db_each(store->db, DB_SQL(sql, db_text(id), db_int(now_ms)), compare_hash, &match,
		    err) < 0)
		return -1;
	if (match.token.role == ROLE_NONE)
		return 0;
	*token = match.token;
	return 1;
}

int token_revoke(struct store *store, const char *text, struct error *err)
{
	static const char sql[] =
		"UPDATE tokens SET revoked_ms = coalesce(nullif(revoked_ms, 0), $2) WHERE id = $1";
	char id[TOKEN_ID_SIZE];

	if (!read_id(text, true, id))
		return 0;
	return db_change(store->db, DB_SQL(sql, db_text(id), db_int(clock_wall_ms())), err);
}

static bool add_token(void *tokens, const struct db_value *row)
{
	struct token token;

	read_token(&token, row);
	buf_add(tokens, &token, sizeof(token));
	return true;
}

int token_list(struct store *store, struct token **tokens, size_t *count, struct error *err)
{
	static const char sql[] = "SELECT " COLUMNS " FROM tokens ORDER BY created_ms, id";
	struct buf found = BUF_INIT;
	int rc = db_each(store->db, DB_PLAIN(sql), add_token, &found, err);

	*count = found.len / sizeof(**tokens);
	*tokens = (void *)found.data;
	return rc;
}
