#include "sandbox/supervisor/reviewer_client.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/base/url.h"
#include "policy/entry.h"
#include "sandbox/supervisor/parcel.h"

#include <poll.h>

enum {
	PAUSE_MS = 50,
	WAIT_SECONDS = 25, /* below what load balancers take for an idle connection */
	BATCH_BYTES = 1 << 20,
};

struct reviewer_client {
	struct local_reviewer reviewer;
};

struct reviewer_client *reviewer_client_new(const struct config *config,
					    const struct config_source *source, const char *agent,
					    const struct plan *plan)
{
	struct reviewer_client *client = mem_alloc(sizeof(*client));

	local_reviewer_init(&client->reviewer, config, source, agent, plan);
	return client;
}

void reviewer_client_free(struct reviewer_client *client)
{
	if (client)
		local_reviewer_release(&client->reviewer);
	free(client);
}

static void aim(struct parcel *parcel, const char *before, const char *name, const char *after)
{
	buf_add_text(&parcel->target, before);
	url_encode(&parcel->target, name);
	buf_add_text(&parcel->target, after);
}

static int fetch_verdict(struct reviewer_client *client, struct parcel *parcel,
			 struct verdict *verdict, struct error *err)
{
	json_t *json = parcel_send(parcel, &client->reviewer, err);
	int rc = json ? verdict_from_json(verdict, json, err) : -1;

	json_decref(json);
	return rc;
}

static void settle(struct reviewer_client *client, struct parcel *parcel, const char *id,
		   struct verdict *verdict)
{
	struct verdict failed = { 0 };
	struct error err;

	text_copy(failed.id, sizeof(failed.id), id);
	if (fetch_verdict(client, parcel, verdict, &err) < 0)
		verdict_fail(&failed, "%s", err.text);
	else if (!text_is(verdict->id, failed.id))
		verdict_fail(&failed, "the reply is for another review");
	else
		return;
	*verdict = failed;
}

static const char *identify(json_t *object)
{
	char id[VERDICT_ID_SIZE];

	if (!doc_get_text(object, "id")) {
		verdict_make_id(id);
		doc_set_text(object, "id", id);
	}
	return doc_get_text(object, "id");
}

int reviewer_client_start(struct reviewer_client *client, struct error *err)
{
	struct parcel parcel = { .method = "GET", .cancel = -1 };
	json_t *json;
	int rc;

	buf_add_text(&parcel.target, "/healthz");
	json = parcel_send(&parcel, &client->reviewer, err);
	rc = json ? 0 : -1;
	json_decref(json);
	return rc;
}

void reviewer_client_review(struct reviewer_client *client, json_t *record, bool async, int cancel,
			    struct verdict *verdict)
{
	struct parcel parcel = { .method = "POST", .async = async, .cancel = cancel };
	const char *id = identify(record), *ask = doc_get_text(record, "ask");

	if (!async && ask && text_ends(ask, "person"))
		parcel.wait_ms = client->reviewer.config->review.person_timeout_ms;
	buf_add_text(&parcel.target, "/v1/reviews");
	doc_dump(&parcel.body, record);
	settle(client, &parcel, id, verdict);
	for (int polls = 0; !async && verdict->status == STATUS_PENDING; polls++) {
		if (polls > 0)
			poll(NULL, 0, PAUSE_MS);
		reviewer_client_wait(client, id, WAIT_SECONDS, cancel, verdict);
	}
}

void reviewer_client_wait(struct reviewer_client *client, const char *id, int seconds, int cancel,
			  struct verdict *verdict)
{
	struct parcel parcel = { .method = "GET", .cancel = cancel };

	seconds = seconds > WAIT_SECONDS ? WAIT_SECONDS : seconds;
	parcel.wait_ms = 1000 * (int64_t)seconds;
	aim(&parcel, "/v1/reviews/", id, "?wait=");
	buf_printf(&parcel.target, "%d", seconds);
	settle(client, &parcel, id, verdict);
}

int reviewer_client_answer(struct reviewer_client *client, const char *id, bool approve,
			   struct verdict *verdict, struct error *err)
{
	struct parcel parcel = { .method = "POST", .cancel = -1 };

	aim(&parcel, "/v1/reviews/", id, approve ? "/approve" : "/deny");
	buf_add_text(&parcel.body, "{\"expect\":\"pending\"}");
	return fetch_verdict(client, &parcel, verdict, err);
}

/* Adds entries from *next on, for as long as they fit one request, and at least one. */
static void add_batch(struct buf *body, json_t *entries, size_t *next)
{
	buf_add_text(body, "{\"entries\":[");
	for (size_t count = 0; *next < json_array_size(entries) && count < ENTRY_MAX_COUNT;
	     count++, ++*next) {
		json_t *entry = json_array_get(entries, *next);
		size_t before = body->len;

		identify(entry);
		buf_add_text(body, count ? "," : "");
		doc_dump(body, entry);
		if (count && body->len > BATCH_BYTES) {
			buf_set_len(body, before);
			break;
		}
	}
	buf_add_text(body, "]}");
}

int reviewer_client_add_entries(struct reviewer_client *client, const char *thread, json_t *entries,
				struct error *err)
{
	for (size_t next = 0; next < json_array_size(entries);) {
		struct parcel parcel = { .method = "POST", .cancel = -1 };
		json_t *json;

		aim(&parcel, "/v1/threads/", thread, "/entries");
		add_batch(&parcel.body, entries, &next);
		json = parcel_send(&parcel, &client->reviewer, err);
		if (!json)
			return -1;
		json_decref(json);
	}
	return 0;
}
