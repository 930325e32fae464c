/* What a person can answer: the reviews that wait for one, and recent denials. */
#include "reviewer/http/routes.h"

enum { PAIRS_MAX = 4 };

/* What a person needs in order to answer. The thread and the evidence are the auditor's. */
static const char *const shown_keys[] = {
	"id",   "time",    "outcome", "status", "decider", "risk",       "authorization", "reason",
	"rule", "subject", "thread",  "action", "machine", "repository", "agent",
};

static const struct section {
	const char *name;
	const char *pairs[PAIRS_MAX][2];
} sections[] = {
	{ "waiting", { { "status", "pending" }, { "decider", "human" }, { "limit", "100" } } },
	{ "denied",
	  { { "denied", "true" }, { "status", "decided" }, { "since", "1d" }, { "limit", "10" } } },
};

static json_t *shown(const json_t *row)
{
	json_t *part = json_object();

	for (size_t i = 0; i < COUNT_OF(shown_keys); i++)
		json_object_set(part, shown_keys[i], json_object_get(row, shown_keys[i]));
	return part;
}

static int add_section(json_t *inbox, const struct section *section, struct store *store,
		       const char *tenant, struct audit_answer *answer, struct error *err)
{
	struct audit_query query = { .tenant = tenant };
	json_t *page = NULL, *rows = json_array(), *row;
	int rc = 0;
	size_t i;

	json_object_set_new(inbox, section->name, rows);
	for (i = 0; rc == 0 && i < PAIRS_MAX && section->pairs[i][0]; i++)
		rc = audit_query_set(&query, section->pairs[i][0], section->pairs[i][1], err);
	if (rc == 0 && audit_list(store, &query, answer, err) == 0)
		page = audit_answer_parse(answer, err);
	audit_query_release(&query);
	if (!page)
		return -1;
	json_array_foreach (json_object_get(page, "reviews"), i, row)
		json_array_append_new(rows, shown(row));
	json_decref(page);
	return 0;
}

/* People type the start of an id, and a sender could choose that very text as a whole id. */
static void refuse_if_ambiguous(json_t *inbox, const char *id, struct audit_answer *answer)
{
	const char *name;
	json_t *rows;

	json_object_foreach (inbox, name, rows) {
		for (size_t i = 0; i < json_array_size(rows); i++) {
			const char *other = jsonx_get_text(json_array_get(rows, i), "id");

			if (text_starts(other, id) && !text_is(other, id)) {
				audit_answer_refuse(answer, AUDIT_BAD_QUERY, id);
				buf_printf(&answer->body,
					   " is one review's id and the start of another's, %s; "
					   "choose from the list",
					   other);
			}
		}
	}
}

static int fill(json_t *inbox, struct store *store, const struct audit_query *query,
		struct audit_answer *answer, struct error *err)
{
	const char *id = query->values[AUDIT_ID];
	json_t *story = NULL;

	for (size_t i = 0; i < COUNT_OF(sections); i++)
		if (add_section(inbox, &sections[i], store, query->tenant, answer, err) < 0)
			return -1;
	if (!id)
		return 0;
	if (audit_story(store, query, answer, &story, err) < 0)
		return -1;
	if (text_is(jsonx_get_text(story, "id"), id))
		refuse_if_ambiguous(inbox, id, answer);
	json_object_clear(inbox);
	json_object_set_new(inbox, "review", shown(story));
	json_decref(story);
	return 0;
}

int inbox_list(struct store *store, const struct audit_query *query, struct audit_answer *answer,
	       struct error *err)
{
	json_t *inbox = json_object();
	int rc = fill(inbox, store, query, answer, err);

	if (rc == 0 && answer->result == AUDIT_OK)
		audit_answer_set(answer, json_incref(inbox));
	json_decref(inbox);
	return rc;
}
