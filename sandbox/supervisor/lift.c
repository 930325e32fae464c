#include "sandbox/supervisor/lift.h"

#include "policy/known/lifted_programs.h"
#include "policy/known/programs.h"
#include "policy/verdict.h"
#include "sandbox/supervisor/escalation.h"
#include "sandbox/supervisor/exec/redirect.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/network/git_ssh.h"
#include "sandbox/supervisor/process.h"

#include <sys/mman.h>

char *lift_find(const struct exec_trap_options *trap, const struct held_exec *held)
{
	const struct exec *exec = &held->image->exec;
	const char *name = path_name(exec->path);
	const struct lifted_program *row = trap->lifts ? lifted_program_find(name) : NULL;

	if (!row || !exec->file || (row->only_with && !strlist_has(&exec->argv, row->only_with)) ||
	    (row->only_without_proxy && trap->lifts->plan->network != PLAN_NETWORK_HOST) ||
	    (!row->only_with && plan_has_opened(trap->plan, row->needs)))
		return NULL;
	/* A stand-in has been told to run it inside. */
	char *caller = process_link(held->caller.pid, "exe");
	const bool stays = text_is(caller, trap->lifts->stand_in);
	free(caller);
	return stays ? NULL : search_path_find_trusted(trap->lifts->plan, name, exec->file);
}

bool lift_is_foreign(const struct exec_trap_options *trap, const struct held_exec *held)
{
	const struct exec *exec = &held->image->exec;
	const bool interprets = exec->file && programs_is_interpreter(path_name(exec->file));
	char *script = interprets && *exec_operand(exec) && !exec_shell_line(exec)
			       ? exec_resolve(exec, exec_operand(exec), trap->sandbox->root)
			       : NULL;
	const bool foreign =
		(exec->file && search_path_is_exposed(trap->plan->parent, exec->file)) ||
		(script && search_path_is_exposed(trap->plan->parent, script));

	free(script);
	return foreign;
}

/* Passes on the harmless ones. Fails if another says that the user's own login is not meant. */
static int take_variables(struct escalation *escalation, struct message *message, struct error *err)
{
	const struct lifted_needs *needs = escalation->plan->lifted;
	struct strlist decoys = STRLIST_INIT;
	int rc = 0;

	lifted_env_build(&escalation->env, &decoys, escalation->plan);
	for (const char *name; (name = message_take_text(message));) {
		const char *value = message_take_text(message);

		if (!value || name[text_name_length(name)] || text_is(getenv(name), value) ||
		    strlist_has(&decoys, value))
			continue;
		if (text_list_matches(needs->own_variables, name))
			rc = error_set(err, "%s was set inside", name);
		if (!text_list_matches(needs->passed_variables, name))
			continue;
		strlist_take(&escalation->plan->set_variables, mem_printf("%s=%s", name, value));
		jsonx_set_text(jsonx_table(escalation->evidence, "variables"), name, value);
	}
	strlist_release(&decoys);
	return rc;
}

/* From a copy that only the supervisor holds, so that what was checked is what is signed. */
static int sign(struct escalation *escalation, const struct lifted_program *row, struct error *err)
{
	const size_t len = strlen(escalation->payload);
	struct strlist *argv = &escalation->argv;
	const int copy = escalation->stdio[0] = memfd_create("payload", MFD_CLOEXEC);

	if (row->kind == LIFTED_SIGNS_FILE) {
		free(argv->items[--argv->count]);
		argv->items[argv->count] = NULL;
	}
	int rc = pwrite(copy, escalation->payload, len, 0) == (ssize_t)len
			 ? escalation_run(escalation, err)
			 : error_errno(err, "cannot copy what is to be signed");
	fd_close(copy);
	return rc;
}

static int carry_out(struct escalation *escalation, const struct exec *exec, struct error *err)
{
	const char *name = path_name(escalation->program);
	const struct lifted_program *row = lifted_program_find(name);
	struct message *message = &escalation->request->message;
	const char *payload = message_take_text(message);
	json_t *command = jsonx_texts(exec->argv.items);
	struct verdict verdict;

	json_array_set_new(command, 0, json_string(name));
	jsonx_set_text(escalation->evidence, "lifted", name);
	if (lifted_program_signs(row))
		escalation->payload = payload ? payload : "";
	if (escalation_set_command(escalation, command, exec->cwd, err) < 0)
		return -1;
	if (inspector_client_inspect_lift(escalation->run->inspector, escalation->json,
					  escalation->payload, NULL, &escalation->inspection,
					  err) < 0) {
		escalation_review(escalation, err, &verdict);
		return 0;
	}
	if (!escalation->inspection.may_lift)
		return escalation_reply_inside(escalation, escalation->inspection.why_inside);
	if (plan_new_lifted(&escalation->plan, escalation->run->plan, row->needs, escalation->cwd,
			    err) < 0 ||
	    take_variables(escalation, message, err) < 0)
		return escalation_reply_inside(escalation, err->text);
	json_t *of_git = json_object_get(escalation->inspection.details, "git_ssh");
	if (of_git && escalation->run->network)
		return git_ssh_serve(escalation, of_git, err);
	escalation_review(escalation, NULL, &verdict);
	if (!verdict_allows(&verdict))
		return 0;
	return escalation->payload ? sign(escalation, row, err) : escalation_run(escalation, err);
}

int lift_serve(const struct exec_trap_options *trap, const struct trapped_call *call,
	       const struct held_exec *held, const char *program)
{
	struct control_request request = { trap->lifts, .message.kind = CONTROL_STAND_IN };
	struct escalation escalation;
	struct error err;
	uint64_t signals = 0;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	const int rc =
		redirect_exec(call, trap->lifts->stand_in, STAND_IN_COMMAND, ends[1], &signals);
	close(ends[1]);
	request.connection = ends[0];
	message_add_text(&request.message, held->image->exec.path);
	message_add_texts(&request.message, held->image->exec.argv.items);
	message_add_int(&request.message, (int64_t)signals);
	if (message_send(ends[0], &request.message, &err) == 0 &&
	    message_receive(ends[0], &request.message, &err) == 0) {
		escalation_init(&escalation, &request);
		escalation.program = mem_strdup(program);
		commands_find_image(trap->commands, held->image, &escalation.caller);
		if (held->image->head || escalation.caller.shell)
			command_describe(&escalation.caller,
					 jsonx_table(escalation.evidence, "started_by"));
		const int failed = carry_out(&escalation, &held->image->exec, &err);
		escalation_release(&escalation);
		if (failed || message_send(ends[0], &request.reply, &err) < 0)
			message_send_error(ends[0], &err);
	}
	message_release(&request.message);
	message_release(&request.reply);
	close(ends[0]);
	return rc;
}
