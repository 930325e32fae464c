/* For approvd doctor: asks the model one harmless question; prints {"ok", "model", "detail"}. */
#include "reviewer/cli/commands.h"
#include "reviewer/cli/model_eval.h"

static int ask(struct model_eval *eval, json_t *result, struct error *err)
{
	json_t *record = json_pack("{s{ss ss ss} s[{ss ss}]}", "action", "kind", "command",
				   "command", "make test", "cwd", "/app", "context", "role", "user",
				   "text", "Run the tests.");

	if (model_eval_add(eval, record, record, err) < 0)
		return -1;
	model_eval_run(eval, 1, &(struct progress){ .total = 1 });
	jsonx_set_text(result, "model", eval->items->verdict.model);
	if (eval->items->verdict.status != STATUS_DECIDED)
		return error_set(err, "%s", eval->items->verdict.reason);
	json_object_set_new(result, "detail",
			    json_sprintf("answered in %lld ms", (long long)eval->items->ms));
	return 0;
}

int probe_main(struct config_source *flags, int argc, char **argv, struct error *err)
{
	struct model_eval eval = { 0 };
	const struct option_row rows[] = { CONFIG_OPTIONS(flags),
					   { "agent", 0, .value = &eval.agent },
					   { 0 } };
	json_t *result = json_pack("{s:n}", "model");
	bool ok = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, err) >= 0 &&
		  model_eval_start(&eval, flags, err) == 0 && ask(&eval, result, err) == 0;

	json_object_set_new(result, "ok", json_boolean(ok));
	if (!ok)
		jsonx_set_text(result, "detail", err->text);
	jsonx_output(result);
	model_eval_release(&eval);
	return !ok;
}
