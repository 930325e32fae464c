#include "policy/base/confine.h"
#include "sandbox/agents/preset.h"
#include "sandbox/cli/commands.h"
#include "sandbox/inspector/evidence/evidence.h"
#include "sandbox/supervisor/reviewer_client.h"

static int read_record(struct record *record, struct error *err)
{
	struct buf text = BUF_INIT;
	int rc = buf_read_fd(&text, STDIN_FILENO, "the record", RECORD_MAX_BYTES, err);

	if (rc == 0)
		rc = record_parse(record, buf_text(&text), text.len, err);
	buf_release(&text);
	return rc;
}

/* What is seen here wins over what the record claims. */
static void add_evidence(struct record *record, const struct config *config,
			 const struct plan *plan)
{
	struct evidence_view view = evidence_view_of(plan, config, record->workspace);
	struct inspection inspection;

	evidence_gather(&inspection, &record->action, NULL, PLACE_CONFINED, &view);
	json_t *evidence = inspection_to_evidence(&inspection, NULL);
	inspection_release(&inspection);
	json_object_update_missing(evidence, record->evidence);
	record_set_evidence(record, evidence);
}

static int review(const struct config *config, const struct config_source *source,
		  struct verdict *verdict, struct error *err)
{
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
	add_evidence(&record, config, plan);
	client = reviewer_client_new(config, source, NULL, plan);
	if (reviewer_client_start(client, err) < 0)
		goto out;
	reviewer_client_review(client, record.json, false, -1, verdict);
	jsonx_output(verdict_to_json(verdict));
	rc = fflush(stdout) == 0 ? 0 : error_errno(err, "cannot write the verdict");
out:
	plan_free(plan);
	record_release(&record);
	reviewer_client_free(client);
	return rc;
}

int review_main(int argc, char **argv)
{
	struct config_source source = { 0 };
	struct config *config = NULL;
	struct verdict verdict = { 0 };
	bool always_json = false;
	const struct option_row rows[] = {
		CONFIG_OPTIONS(&source),
		{ "json", 0, .flag = &always_json },
		{ 0 },
	};
	struct error err;
	int first = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, &err), rc = -1;

	confine_memory();
	if (first >= 0 && first < argc)
		error_fill(&err, 0, "review takes no operand; it reads the record from stdin");
	else if (first >= 0 && config_load(&config, &source, &err) == 0)
		rc = review(config, &source, &verdict, &err);
	config_free(config);
	config_source_release(&source);
	return rc < 0 ? error_report(&err) : !verdict_allows(&verdict);
}
