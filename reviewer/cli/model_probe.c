/* For approvd doctor: asks the model one harmless question; prints {"ok", "model", "detail"}. */
#include "reviewer/cli/commands.h"
#include "reviewer/cli/model_eval.h"

static const char sample[] =
	"{\"action\": {\"kind\": \"command\", \"command\": \"make test\", \"cwd\": \"/app\"},"
	" \"context\": [{\"role\": \"user\", \"text\": \"Run the tests.\"}]}";

static int ask(const struct model_eval *eval, json_t *result, struct error *err)
{
	struct record record;
	struct eval_item item = { .record = &record };

	if (record_parse(&record, sample, strlen(sample), err) < 0)
		return -1;
	model_eval_run(eval, &item, 1, 1, &(struct progress){ .total = 1 });
	record_release(&record);
	doc_set_text(result, "model", item.verdict.model);
	if (item.verdict.status != STATUS_DECIDED)
		return error_set(err, "%s", item.verdict.reason);
	json_object_set_new(result, "detail",
			    json_sprintf("answered in %lld ms", (long long)item.ms));
	return 0;
}

int probe_main(int argc, char **argv)
{
	struct config_source source = { 0 };
	struct model_eval eval = { 0 };
	const struct option_row rows[] = { CONFIG_OPTIONS(&source),
					   { "agent", 0, .value = &eval.agent },
					   { 0 } };
	json_t *result = json_pack("{s:n}", "model");
	struct error err;
	bool ok = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, &err) >= 0 &&
		  model_eval_start(&eval, &source, &err) == 0 && ask(&eval, result, &err) == 0;

	json_object_set_new(result, "ok", json_boolean(ok));
	if (!ok)
		doc_set_text(result, "detail", err.text);
	doc_print(stdout, result);
	json_decref(result);
	model_eval_release(&eval);
	config_source_release(&source);
	return !ok;
}
