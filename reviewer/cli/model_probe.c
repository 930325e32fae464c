/* For approvd doctor: puts one harmless record to the model, and prints {"ok", "model", "detail"}.
 */
#include "reviewer/cli/commands.h"
#include "reviewer/cli/panel.h"
#include "reviewer/engine/model_eval.h"

static const char sample[] =
	"{\"action\": {\"kind\": \"command\", \"command\": \"make test\", \"cwd\": \"/app\"},"
	" \"context\": [{\"role\": \"user\", \"text\": \"Run the tests.\"}]}";

static int ask(const struct panel *panel, json_t *result, struct error *err)
{
	struct record record;
	struct model_eval eval = { .record = &record };

	if (panel_need_model(panel, err) < 0 ||
	    record_parse(&record, sample, strlen(sample), err) < 0)
		return -1;
	model_eval_run_all(panel->loop, panel->policy, &eval, 1, 1, NULL, NULL);
	record_release(&record);
	doc_set_text(result, "model", eval.verdict.model);
	if (eval.verdict.status != STATUS_DECIDED)
		return error_set(err, "%s", eval.verdict.reason);
	json_object_set_new(result, "detail",
			    json_sprintf("answered in %lld ms", (long long)eval.ms));
	return 0;
}

int probe_main(int argc, char **argv)
{
	struct config_source source = { 0 };
	const char *agent = NULL;
	const struct option_row rows[] = { CONFIG_OPTIONS(&source),
					   { "agent", 0, .value = &agent },
					   { 0 } };
	json_t *result = json_pack("{s:n}", "model");
	struct panel panel = { 0 };
	struct error err;
	bool ok = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, &err) >= 0 &&
		  panel_init(&panel, &source, agent, &err) == 0 &&
		  panel_confine(&panel, agent, NULL, &err) == 0 && ask(&panel, result, &err) == 0;

	json_object_set_new(result, "ok", json_boolean(ok));
	if (!ok)
		doc_set_text(result, "detail", err.text);
	doc_print(stdout, result);
	json_decref(result);
	panel_release(&panel);
	config_source_release(&source);
	return !ok;
}
