#include "sandbox/cli/run/run_journal.h"

#include "policy/mask.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/terminal.h"

static json_t *describe(const struct run_setup *setup, const struct run_request *request)
{
	char *command = text_shell_line(request->agent.argv);
	json_t *plain = json_object();

	jsonx_set_text(plain, "agent", setup->agent->name);
	jsonx_set_text(plain, "command", command);
	jsonx_set_text(plain, "goal", request->goal);
	json_t *masked = mask_json(plain);
	json_decref(plain);
	free(command);
	return masked;
}

struct journal *run_journal_new(const struct run_setup *setup, const struct run_request *request,
				const char *id)
{
	const struct config *config = setup->config;
	struct error warning = { 0 };

	if (request->source->trial)
		return NULL;
	json_t *description = describe(setup, request);
	struct journal *journal =
		journal_new(id, setup->cwd, description,
			    config->undo.enabled ? config->undo.max_bytes : -1, &warning);
	if (warning.text[0] && config->undo.enabled)
		terminal_say(NULL, "nothing in this run can be undone: %s", warning.text);
	json_decref(description);
	return journal;
}

void run_journal_describe(struct journal *journal, const struct run_setup *setup,
			  struct inspector_client *inspector)
{
	const bool keeps = journal && setup->plan->trap_changes;
	char *log = keeps ? mem_printf("%s.log", journal_get_log(journal)->path) : NULL;

	message_add_text(&inspector->setup, log);
	message_add_text(&inspector->setup,
			 !setup->config->undo.enabled ? "undo is switched off"
			 : keeps                      ? "the run's journal cannot be written"
				 : "this run has no seccomp listener, so it keeps nothing");
	if (keeps)
		journal_set_inspector(journal, inspector);
	free(log);
}

void run_journal_end(struct journal *journal, int status)
{
	if (journal)
		journal_finish(journal, status, mask_text);
	journal_free(journal);
}
