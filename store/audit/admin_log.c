#include "store/audit/admin_log.h"

#include "policy/base/clock.h"
#include "policy/base/text.h"
#include "store/row.h"

int admin_log_add_prune(struct store *store, const struct audit_query *query, const char *tenant,
			int64_t until_ms, int64_t removed, struct error *err)
{
	struct buf text = BUF_INIT;
	char until[CLOCK_TEXT_SIZE];
	json_t *prune, *entries;
	int rc;

	clock_format(until_ms, until);
	prune = json_pack("{ss so ss ss sI}", "action", "prune", "by", doc_text(query->actor),
			  "via", query->via, "until", until, "removed", (json_int_t)removed);
	doc_dump(&text, prune);
	/* Batches that removed no verdict have equal texts, and with that as the id, one row. */
	entries = json_pack("[{ss ss ss*}]", "role", ADMIN_LOG_ROLE, "text", text.data, "id",
			    removed ? NULL : text.data);
	rc = store_add_entries(store, &(struct store_key){ tenant, "", "" }, entries, err);
	json_decref(entries);
	json_decref(prune);
	buf_release(&text);
	return rc;
}

static bool agree(const json_t *one, const json_t *other, const char *key)
{
	return json_equal(json_object_get(one, key), json_object_get(other, key));
}

void admin_log_list(json_t *prunes, const char *tenant, int64_t time_ms, const char *text,
		    const char *hash)
{
	size_t last = json_array_size(prunes) - 1;
	json_t *prune = row_parse(text, strlen(text)), *before = json_array_get(prunes, last);
	char time[CLOCK_TEXT_SIZE];

	clock_format(time_ms, time);
	json_object_del(prune, "action");
	doc_set_text(prune, "tenant", tenant);
	doc_set_text(prune, "time", time);
	doc_set_text(prune, "head", hash);
	if (agree(prune, before, "tenant") && agree(prune, before, "by") &&
	    agree(prune, before, "via") &&
	    (agree(prune, before, "until") ||
	     text_is(doc_get_text(prune, "via"), AUDIT_VIA_RETENTION))) {
		doc_set_int(prune, "removed",
			    doc_get_int(prune, "removed") + doc_get_int(before, "removed"));
		json_array_remove(prunes, last);
	}
	json_array_append_new(prunes, prune);
}
