#include "store/audit/query.h"

static bool add_match(void *matches, const struct db_value *row)
{
	strlist_add(matches, row[0].text ? row[0].text : "");
	strlist_add(matches, row[1].text ? row[1].text : "");
	return true;
}

#define MATCHING(condition)                                                \
	"SELECT tenant, id FROM verdicts {INDEXED BY verdicts_id|}"        \
	" WHERE " condition " AND tenant = coalesce($2, tenant) UNION ALL" \
	" SELECT tenant, id FROM pending WHERE " condition                 \
	" AND tenant = coalesce($2, tenant) LIMIT 2"

/* Adds the tenant and id of up to two reviews, and returns how many. A whole id beats a prefix. */
static int find_matches(struct db *db, const struct audit_query *query, struct strlist *matches,
			struct error *err)
{
	static const char whole[] = MATCHING(ID_MATCHES);
	static const char prefix[] = MATCHING("substr(id, 1, length($1)) = $1");
	struct db_value id = db_text(query->values[AUDIT_ID]), tenant = db_text(query->tenant);
	int found = db_each(db, DB_SQL(whole, id, tenant), add_match, matches, err);

	return found ? found : db_each(db, DB_SQL(prefix, id, tenant), add_match, matches, err);
}

static bool add_policy(void *story, const struct db_value *row)
{
	json_object_set_new(story, "policy_document", row_parse(row[0].text, row[0].len));
	return false;
}

static bool add_override(void *story, const struct db_value *row)
{
	json_object_set_new(story, "override",
			    json_pack("{so sI sI}", "approver",
				      jsonx_bytes(row[0].text, row[0].len), "expires_ms",
				      (json_int_t)row[1].number, "spent_ms",
				      (json_int_t)row[2].number));
	return false;
}

static int add_related_rows(struct store *store, json_t *story, struct error *err)
{
	static const char policy_sql[] = "SELECT document FROM policies WHERE hash = $1";
	static const char override_sql[] = "SELECT approver, expires_ms, spent_ms FROM overrides"
					   " WHERE tenant = $1 AND review_id = $2";
	const char *policy = jsonx_get_text(story, "policy"), *id = jsonx_get_text(story, "id");
	struct store_key key = { jsonx_get_text(story, "tenant"), jsonx_get_text(story, "subject"),
				 jsonx_get_text(story, "thread") };
	json_t *entries;

	if (db_each(store->db, DB_SQL(policy_sql, db_text(policy)), add_policy, story, err) < 0 ||
	    db_each(store->db, DB_SQL(override_sql, db_text(key.tenant), db_text(id)), add_override,
		    story, err) < 0 ||
	    store_read_thread(
		    store, &key, jsonx_get_int(story, "thread_seq"),
		    jsonx_get_int(json_object_get(story, "policy_document"), "history_bytes"),
		    &entries, err) < 0)
		return -1;
	json_object_set_new(story, "entries", entries);
	/* Rows from 0.1.0 have an unkeyed one, which would confirm guesses at a masked secret. */
	json_object_del(story, "action_key");
	return 0;
}

static int find_story(struct store *store, const struct audit_query *query,
		      struct audit_answer *answer, json_t **story, struct error *err)
{
	struct strlist matches = STRLIST_INIT;
	int rc = find_matches(store->db, query, &matches, err);

	if (rc == 1)
		rc = store_find_review(store, matches.items[0], matches.items[1], story, err);
	if (rc == 2) {
		audit_answer_refuse(answer, AUDIT_BAD_QUERY, query->values[AUDIT_ID]);
		buf_printf(
			&answer->body,
			" fits more than one review, such as %s of tenant %s and %s of tenant %s",
			matches.items[1], matches.items[0], matches.items[3], matches.items[2]);
	} else if (rc == 0 && *story) {
		rc = add_related_rows(store, *story, err);
	} else if (rc == 0) {
		audit_answer_refuse(answer, AUDIT_NOT_FOUND,
				    "no review has an id that starts with ");
		buf_add_text(&answer->body, query->values[AUDIT_ID]);
	}
	strlist_release(&matches);
	return rc;
}

int audit_story(struct store *store, const struct audit_query *query, struct audit_answer *answer,
		json_t **story, struct error *err)
{
	*story = NULL;
	audit_answer_start(answer, "application/json");
	if (!query->values[AUDIT_ID])
		return audit_answer_refuse(answer, AUDIT_BAD_QUERY, "id: needs a value");
	if (db_begin(store->db, err) == 0 &&
	    db_end(store->db, find_story(store, query, answer, story, err), err) >= 0)
		return 0;
	json_decref(*story);
	*story = NULL;
	return -1;
}
