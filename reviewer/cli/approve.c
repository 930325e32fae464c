#include "policy/base/text.h"
#include "policy/base/url.h"
#include "reviewer/cli/audit/source.h"
#include "reviewer/cli/commands.h"
#include "reviewer/cli/offer.h"
#include "reviewer/cli/panel.h"
#include "reviewer/engine/engine.h"
#include "reviewer/http/client.h"
#include "reviewer/http/inbox.h"
#include "reviewer/http/tenants.h"
#include "reviewer/http/token_auth.h"

#include <unistd.h>

static const struct audit_route inbox_route = { "/v1/inbox", inbox_list, STORE_READ };

struct approval {
	struct config_source flags;
	struct audit_source source;
	const char *verb;
	bool approve;
	bool retry;
	bool json;
	enum expectation expected;

	struct verdict verdict;
	struct error *err;
	int rc;
};

static int answer_endpoint(struct approval *approval, const char *id, struct error *err)
{
	struct buf path = BUF_INIT, body = BUF_INIT;
	json_t *json;
	int rc;

	buf_add_text(&path, "/v1/reviews/");
	url_encode(&path, id);
	buf_printf(&path, "/%s", approval->verb);
	if (approval->expected != EXPECT_UNSTATED)
		buf_printf(&body, "{\"expect\":\"%s\"}",
			   engine_expectation_names[approval->expected]);
	json = client_post(approval->source.config, path.data, &body, err);
	rc = json ? verdict_from_json(&approval->verdict, json, err) : -1;
	json_decref(json);
	buf_release(&path);
	buf_release(&body);
	return rc;
}

static void on_answered(void *arg, enum engine_result result, const struct verdict *verdict,
			const char *detail)
{
	struct approval *approval = arg;

	approval->rc = result == ENGINE_OK ? 0 : error_set(approval->err, "%s", detail);
	if (result == ENGINE_OK)
		approval->verdict = *verdict;
}

static int answer_engine(struct approval *approval, const struct panel *panel,
			 struct engine *engine, const char *id, struct error *err)
{
	struct token owner;
	/* Whoever can write the store could approve anything, so there is nothing to forbid. */
	struct engine_request request = {
		.policy = panel->policy,
		.tenant = approval->source.query.tenant,
		.subject = owner.subject,
		.token = owner.id,
		.sees_tenant = true,
		.may_self_approve = true,
		.done = on_answered,
		.arg = approval,
	};

	token_auth_owner(&owner);
	approval->err = err;
	approval->rc = -1;
	engine_answer(engine, &request, id, approval->approve, approval->expected);
	while (engine_load(engine).unfinished > 0)
		loop_turn(panel->loop);
	return approval->rc;
}

/* The process that waits for the answer finds it in the store. */
static int answer_store(struct approval *approval, const char *id, struct error *err)
{
	char *db = store_locate(approval->source.config->db);
	struct engine *engine = NULL;
	struct panel panel = { 0 };
	int rc = -1;

	if (panel_init(&panel, &approval->flags, NULL, err) == 0)
		engine = engine_new(panel.loop, &(struct engine_options){ .db = db }, err);
	if (engine)
		rc = answer_engine(approval, &panel, engine, id, err);
	engine_free(engine);
	panel_release(&panel);
	free(db);
	return rc;
}

/* listed says that the person saw the row's state before they chose it. */
static int answer(struct approval *approval, const json_t *row, bool listed, struct error *err)
{
	const char *id = doc_get_text(row, "id");
	json_t *json;

	if (!id)
		return error_set(err, "the endpoint's reply names no review");
	if (!approval->retry && text_is(doc_get_text(row, "status"), "pending"))
		approval->expected = EXPECT_PENDING;
	else if (approval->retry || listed)
		approval->expected = EXPECT_DENIED;
	if ((approval->source.remote ? answer_endpoint : answer_store)(approval, id, err) < 0)
		return -1;
	if (!approval->approve)
		fputs("approvd: refused\n", stderr);
	else if (verdict_allows(&approval->verdict))
		fputs("approvd: allowed\n", stderr);
	else
		fputs("approvd: one retry of exactly this action is approved; have the agent try "
		      "it "
		      "again soon\n",
		      stderr);
	json = verdict_to_json(&approval->verdict);
	if (approval->json)
		doc_print(stdout, json);
	json_decref(json);
	return 0;
}

static int offer(struct approval *approval, json_t *inbox, struct error *err)
{
	json_t *rows = json_object_get(inbox, "waiting"), *denied;
	const json_t *row = NULL;
	size_t i;

	json_array_foreach (json_object_get(inbox, "denied"), i, denied)
		if (approval->approve && !text_is(doc_get_text(denied, "decider"), "rule"))
			json_array_append(rows, denied);
	if (approval->json) {
		for (i = 0; i < json_array_size(rows); i++)
			doc_print(stdout, json_array_get(rows, i));
		return 0;
	}
	offer_list(rows);
	if (json_array_size(rows) == 0)
		fprintf(stderr, "approvd: there is nothing to %s\n", approval->verb);
	else if (isatty(STDIN_FILENO))
		row = offer_choose(rows, approval->verb);
	else
		fprintf(stderr, "approvd: answer one with approvd %s ID\n", approval->verb);
	return row ? answer(approval, row, true, err) : 0;
}

static int run(struct approval *approval, const char *id, struct error *err)
{
	struct audit_source *source = &approval->source;
	json_t *inbox;
	int rc;

	if (audit_source_init(source, &approval->flags, err) < 0 ||
	    (id && audit_source_set(source, AUDIT_ID, id, err) < 0))
		return -1;
	if (!source->query.tenant)
		source->query.tenant = TENANT_DEFAULT;
	inbox = audit_source_get(source, &inbox_route, err);
	if (!inbox)
		return -1;
	if (id && !approval->json)
		offer_show(json_object_get(inbox, "review"), stderr);
	rc = id ? answer(approval, json_object_get(inbox, "review"), false, err)
		: offer(approval, inbox, err);
	json_decref(inbox);
	return rc;
}

int approve_main(int argc, char **argv)
{
	struct approval approval = { .verb = argv[0], .approve = text_is(argv[0], "approve") };
	const struct option_row rows[] = {
		CONFIG_OPTIONS(&approval.flags),
		{ "tenant", 0, .value = &approval.source.query.tenant },
		{ "retry", 0, .flag = &approval.retry },
		{ "json", 0, .flag = &approval.json },
		{ 0 },
	};
	struct error err;
	int first = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, &err), rc = -1;

	if (first >= 0 && (argc - first > 1 || (approval.retry && first == argc)))
		error_fill(&err, 0, "%s takes one id", approval.verb);
	else if (first >= 0)
		rc = run(&approval, argv[first], &err);
	audit_source_release(&approval.source);
	config_source_release(&approval.flags);
	return rc < 0 ? error_report(&err) : 0;
}
