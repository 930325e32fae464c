/* approvd approve and deny: shows a person what they can answer, and records the answer. */
#include "policy/base/url.h"
#include "reviewer/cli/audit/subcommand.h"
#include "reviewer/cli/commands.h"
#include "reviewer/http/endpoint_client.h"
#include "reviewer/http/routes.h"

struct approval {
	struct audit_source source;
	const char *verb;
	bool approve;
	bool retry;
	bool json;
};

enum { LINE_SIZE = 64 };

static const struct table_column columns[] = {
	{ "#", 0, true },        { "ID", 8, false },      { "STATE", 0, false },
	{ "SUBJECT", 8, false }, { "ACTION", 24, false }, { "REASON", 16, false },
};

/* Rows are as in reviewer/http/routes.h. */
static void print_list(const json_t *rows)
{
	struct table table = { .columns = columns, .count = COUNT_OF(columns) };

	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);
		json_t *json = json_object_get(row, "action");
		struct buf text = BUF_INIT;
		struct action action;

		if (action_parse(&action, json, ERROR_IGNORED) == 0)
			action_describe(&action, &text);
		else
			jsonx_dump(&text, json);
		table_printf(&table, "%zu", i + 1);
		table_add(&table, jsonx_get_text(row, "id"));
		table_add(&table,
			  text_is(jsonx_get_text(row, "status"), "pending") ? "waiting" : "denied");
		table_add(&table, jsonx_get_text(row, "subject"));
		table_add(&table, buf_text(&text));
		table_add(&table, jsonx_get_text(row, "reason"));
		buf_release(&text);
	}
	table_flush(&table);
}

/* With its whole action, escaped for a terminal. */
static void print_review(const json_t *row)
{
	static const char *const keys[] = { "id", "subject", "risk", "reason" };
	struct buf action = BUF_INIT;

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (jsonx_get_text(row, keys[i]))
			text_print(stderr, "%-8s %s", keys[i], jsonx_get_text(row, keys[i]));
	jsonx_dump(&action, json_object_get(row, "action"));
	text_print(stderr, "action   %s", buf_text(&action));
	buf_release(&action);
}

static const char *read_line(char line[LINE_SIZE])
{
	if (!fgets(line, LINE_SIZE, stdin))
		return "";
	line[strcspn(line, "\r\n")] = '\0';
	return line;
}

/* Asks for a number, shows that row, and asks again. NULL if the person declines. */
static const json_t *choose(const json_t *rows, const char *verb)
{
	char line[LINE_SIZE];
	int64_t number;

	fflush(stdout);
	fprintf(stderr, "Number to %s (Enter for none): ", verb);
	if (text_to_int(read_line(line), 1, (int64_t)json_array_size(rows), &number,
			ERROR_IGNORED) < 0)
		return NULL;
	const json_t *row = json_array_get(rows, (size_t)number - 1);
	print_review(row);
	fprintf(stderr, "Really %s this? [y/N] ", verb);
	const char *answer = read_line(line);
	return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0 ? row : NULL;
}

static int answer_on_endpoint(struct approval *approval, struct person_answer *answer,
			      struct error *err)
{
	struct audit_source *source = &approval->source;
	struct buf path = BUF_INIT, body = BUF_INIT;
	json_t *json = NULL;

	buf_add_text(&path, "/v1/reviews/");
	url_encode(&path, answer->id);
	buf_printf(&path, "/%s", approval->verb);
	if (answer->expected != EXPECT_UNSTATED)
		buf_printf(&body, "{\"expect\":\"%s\"}",
			   person_answer_expect_names[answer->expected]);
	if (endpoint_call(source->config, (struct endpoint_request){ path.data, .body = &body },
			  &source->answer, err) == 0)
		json = audit_answer_parse(&source->answer, err);
	int rc = json ? verdict_from_json(&answer->stored.verdict, json, err) : -1;
	json_decref(json);
	buf_release(&path);
	buf_release(&body);
	return rc;
}

/* The process that waits for the answer finds it in the store. */
static int answer_in_store(struct audit_source *source, struct person_answer *answer,
			   struct error *err)
{
	if (audit_source_open(source, STORE_WRITE, err) < 0 ||
	    store_begin(source->store, err) < 0 ||
	    person_answer_apply(answer, source->store, err) < 0 ||
	    store_commit(source->store, err) < 0)
		return -1;
	return answer->result == ENGINE_OK ? 0 : error_set(err, "%s", answer->refusal.text);
}

static void report(const struct approval *approval, const struct verdict *verdict)
{
	if (!approval->approve)
		fputs("approvd: refused\n", stderr);
	else if (verdict_allows(verdict))
		fputs("approvd: allowed\n", stderr);
	else
		fputs("approvd: one retry of exactly this action is approved; "
		      "have the agent try it again soon\n",
		      stderr);
	if (approval->json)
		jsonx_output(verdict_to_json(verdict));
}

/* listed says that the person saw the row's state before they chose it. */
static int send_answer(struct approval *approval, const json_t *row, bool listed, struct error *err)
{
	struct audit_source *source = &approval->source;
	struct token owner;
	/* Whoever can write the store could approve anything, so there is nothing to forbid. */
	const struct engine_request request = { .tenant = source->query.tenant,
						.subject = owner.subject,
						.sees_tenant = true,
						.may_self_approve = true };
	struct person_answer answer = { &request, jsonx_get_text(row, "id"), approval->approve,
					.retry_ttl_ms = source->config->review.override_ttl_ms };

	if (!answer.id)
		return error_set(err, "the endpoint's reply names no review");
	token_auth_owner(&owner);
	if (!approval->retry && text_is(jsonx_get_text(row, "status"), "pending"))
		answer.expected = EXPECT_PENDING;
	else if (approval->retry || listed)
		answer.expected = EXPECT_DENIED;
	int rc = source->remote ? answer_on_endpoint(approval, &answer, err)
				: answer_in_store(source, &answer, err);
	if (rc == 0)
		report(approval, &answer.stored.verdict);
	stored_review_release(&answer.stored);
	return rc;
}

static int list_and_choose(struct approval *approval, json_t *inbox, struct error *err)
{
	json_t *rows = json_object_get(inbox, "waiting"), *denied;
	const json_t *row = NULL;
	size_t i;

	json_array_foreach (json_object_get(inbox, "denied"), i, denied)
		if (approval->approve && !text_is(jsonx_get_text(denied, "decider"), "rule"))
			json_array_append(rows, denied);
	if (approval->json) {
		for (i = 0; i < json_array_size(rows); i++)
			jsonx_print(stdout, json_array_get(rows, i));
		return 0;
	}
	print_list(rows);
	if (json_array_size(rows) == 0)
		fprintf(stderr, "approvd: there is nothing to %s\n", approval->verb);
	else if (isatty(STDIN_FILENO))
		row = choose(rows, approval->verb);
	else
		fprintf(stderr, "approvd: answer one with approvd %s ID\n", approval->verb);
	return row ? send_answer(approval, row, true, err) : 0;
}

static int run(struct approval *approval, const struct config_source *flags, const char *id,
	       struct error *err)
{
	struct audit_source *source = &approval->source;

	if (audit_source_init(source, flags, err) < 0 ||
	    (id && audit_query_put(&source->query, AUDIT_ID, id, err) < 0))
		return -1;
	if (!source->query.tenant)
		source->query.tenant = TENANT_DEFAULT;
	json_t *inbox = audit_source_get(source, inbox_list, err);
	if (!inbox)
		return -1;
	if (id && !approval->json)
		print_review(json_object_get(inbox, "review"));
	int rc = id ? send_answer(approval, json_object_get(inbox, "review"), false, err)
		    : list_and_choose(approval, inbox, err);
	json_decref(inbox);
	return rc;
}

int approve_main(struct config_source *flags, int argc, char **argv, struct error *err)
{
	struct approval approval = { .verb = argv[0], .approve = text_is(argv[0], "approve") };
	const struct option_row rows[] = {
		CONFIG_OPTIONS(flags),
		{ "tenant", 0, .value = &approval.source.query.tenant },
		{ "retry", 0, .flag = &approval.retry },
		{ "json", 0, .flag = &approval.json },
		{ 0 },
	};
	int first = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, err), rc = -1;

	if (first >= 0 && (argc - first > 1 || (approval.retry && first == argc)))
		error_fill(err, 0, "%s takes one id", approval.verb);
	else if (first >= 0)
		rc = run(&approval, flags, argv[first], err);
	audit_source_release(&approval.source);
	return rc;
}
