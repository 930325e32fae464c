#include "policy/base/confine.h"
#include "sandbox/agents/preset.h"
#include "sandbox/cli/commands.h"
#include "sandbox/cli/local_reviewer.h"
#include "sandbox/inspector/evidence/evidence.h"

static int read_record(struct record *record, struct error *err)
{
	struct buf text = BUF_INIT;
	int rc = buf_read_fd(&text, STDIN_FILENO, "the record", RECORD_MAX_BYTES, err);

	if (rc == 0)
		rc = record_parse(record, buf_text(&text), text.len, err);
	buf_release(&text);
	return rc;
}

/* Such a record is another machine's, so what lies on this disk would only mislead. */
static bool is_from_elsewhere(const struct record *record)
{
	struct stat status;

	return record->action.cwd && lstat(record->action.cwd, &status) < 0 && errno == ENOENT;
}

static void mark_unseen(struct record *record)
{
	json_t *evidence = record->evidence ? json_deep_copy(record->evidence) : json_object();

	if (!json_is_array(json_object_get(evidence, "unknown")))
		json_object_set_new(evidence, "unknown", json_array());
	json_array_append_new(json_object_get(evidence, "unknown"),
			      json_string("its files: the record's folder is not on this machine"));
	record_set_evidence(record, evidence);
}

/* What is seen here wins over what the record claims. */
static void add_evidence(struct record *record, const struct config *config,
			 const struct plan *plan)
{
	struct evidence_view view = evidence_view_of(plan, config, record->workspace);
	struct inspection inspection;

	evidence_gather(&inspection, &record->action, NULL,
			record->confined ? PLACE_CONFINED : PLACE_UNCONFINED, &view);
	json_t *evidence = inspection_to_evidence(&inspection, NULL);
	inspection_release(&inspection);
	json_object_update_missing(evidence, record->evidence);
	record_set_evidence(record, evidence);
}

static int review(const struct config *config, const struct config_source *source,
		  struct error *err)
{
	struct verdict verdict = { 0 };
	struct record record = { 0 };
	struct plan *plan = NULL;
	struct reviewer_client *client = NULL;
	const char *root;
	int rc = -1;

	if (read_record(&record, err) < 0)
		goto out;
	root = json_string_value(json_array_get(record.workspace, 0));
	if (preset_make_evidence_plan(&plan, config, NULL, root ? root : record.action.cwd, err) <
	    0)
		goto out;
	if (is_from_elsewhere(&record))
		mark_unseen(&record);
	else
		add_evidence(&record, config, plan);
	client = local_reviewer_choose(config, source, NULL, plan);
	if (reviewer_client_start(client, err) < 0)
		goto out;
	reviewer_client_review(client, record.json, false, -1, &verdict);
	jsonx_output(verdict_to_json(&verdict));
	rc = fflush(stdout) == 0 ? !verdict_allows(&verdict)
				 : error_errno(err, "cannot write the verdict");
out:
	plan_free(plan);
	record_release(&record);
	local_reviewer_free(client);
	return rc;
}

int review_main(struct command_line *line, struct error *err)
{
	bool always_json = false;
	const struct option_row rows[] = {
		CONFIG_OPTIONS(&line->source),
		{ "json", 0, .flag = &always_json },
		{ 0 },
	};
	int first = options_parse(rows, OPTIONS_ANYWHERE, line->argc, line->argv, err);
	struct config *config;

	confine_memory();
	if (first >= 0 && first < line->argc)
		return error_set(err, "review takes no operand; it reads the record from stdin");
	if (first < 0 || config_load(&config, &line->source, err) < 0)
		return -1;
	int status = review(config, &line->source, err);
	config_free(config);
	return status;
}
