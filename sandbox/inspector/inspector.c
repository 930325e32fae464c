#include "sandbox/inspector/inspector.h"

#include "policy/base/program.h"
#include "policy/known/variables.h"
#include "policy/mask.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/helper_main.h"
#include "sandbox/inspector/evidence/push_evidence.h"
#include "sandbox/inspector/evidence/secret_sources.h"
#include "sandbox/inspector/habits.h"
#include "sandbox/inspector/hook/ask_rules.h"
#include "sandbox/inspector/lift/lift_check.h"
#include "sandbox/inspector/phrase.h"
#include "sandbox/inspector/undo/ignored.h"
#include "sandbox/inspector/undo/journal_follower.h"

#include <sys/prctl.h>

struct evidence_view inspector_view(const struct inspector *inspector)
{
	struct evidence_view view = evidence_view_of(&inspector->plan, &inspector->config, NULL);

	view.repositories = repositories_new(inspector->git, REPOSITORIES_TIMEOUT_MS);
	view.journal = inspector->journal;
	view.no_journal = inspector->no_journal;
	return view;
}

json_t *inspector_list_secrets(struct inspector *inspector, const json_t *named)
{
	const struct evidence_view view =
		evidence_view_of(&inspector->plan, &inspector->config, NULL);
	struct strlist paths = STRLIST_INIT, *files = &inspector->secret_files;
	json_t *values = json_object();

	jsonx_add_texts(&paths, named);
	pthread_mutex_lock(&inspector->secrets_lock);
	secret_sources_find_files(&paths, &inspector->plan, !inspector->has_sought_secrets);
	inspector->has_sought_secrets = true;
	for (size_t i = 0; i < files->count && paths.count < SECRET_SOURCES_MAX_FILES; i++)
		strlist_add_once(&paths, files->items[i]);
	secret_sources_read_files(values, &paths, &view);
	strlist_release(files);
	*files = paths;
	pthread_mutex_unlock(&inspector->secrets_lock);
	return values;
}

static void follow_journal(struct inspector *inspector, struct message *setup)
{
	const char *log = message_take_text(setup);

	inspector->no_journal = message_take_copy(setup);
	inspector->journal = log ? journal_follower_new(log) : NULL;
}

/* The rules, the journal and this program's own path come first: none can be found from inside. */
static int set_up(void *arg, struct message *setup, struct error *err)
{
	const struct confinement reading = { .readable = { (char *[]){ "/", NULL }, 1, 0 } };
	struct inspector *inspector = arg;

	inspector->program = program_own(NULL);
	inspector_setup_take(setup, &inspector->plan, &inspector->config);
	follow_journal(inspector, setup);
	json_t *tenant_rules = message_take_json(setup);
	if (message_check(setup, err) < 0 ||
	    policy_load(&inspector->policy, &inspector->config, err) < 0)
		return -1;
	if (setup->fd_count == 2 && sandbox_join(setup->fds[0], setup->fds[1]) < 0)
		return error_errno(err, "cannot enter the sandbox's view of the files");
	inspector->git = git_runner_new(&inspector->plan, getenv("PATH"));
	if (git_runner_start(inspector->git, err) < 0 || helper_confine(&reading, err) < 0)
		return -1;
	return endpoint_match_set(inspector->endpoint_match, tenant_rules, err);
}

static void add_asking(struct inspector *inspector, json_t *evidence)
{
	pthread_mutex_lock(&inspector->lock);
	ask_rules_take_evidence(inspector->asked, evidence);
	pthread_mutex_unlock(&inspector->lock);
}

/* NULL if a variable changes what it runs, so that its name may not say what it does. */
static const char *take_executable(struct message *request)
{
	const char *executable = message_take_text(request);

	for (const char *variable; (variable = message_take_text(request));)
		if (variable_changes_what_runs(variable))
			executable = NULL;
	return executable;
}

static int inspect_action(struct inspector *inspector, struct message *request, int socket,
			  struct error *err)
{
	json_t *json = message_take_json(request);
	const char *executable = take_executable(request);
	int64_t place = message_take_int(request, 0, PLACE_CONFINED);
	struct message answer = { .kind = INSPECTED_ACTION };
	struct inspection inspection = { 0 }, before = { 0 };
	struct action action;
	int rc = -1;

	if (request->kind == INSPECT_AGAIN)
		inspection_take(request, &before);
	if (message_check(request, err) == 0 && action_parse(&action, json, err) == 0) {
		struct evidence_view view = inspector_view(inspector);

		evidence_inspect(&inspection, &action, executable, (enum inspection_place)place,
				 view);
		repositories_free(view.repositories);
		inspection.phrase = phrase_of(&action);
		inspection.secrets = inspector_list_secrets(
			inspector, json_object_get(inspection.details, "secret_files"));
		if (place == PLACE_ESCALATED)
			add_asking(inspector, inspection.details);
		inspection_add(&answer, &inspection);
		if (request->kind != INSPECT_AGAIN ||
		    inspection_compare(&before, &inspection, err) == 0)
			rc = message_send(socket, &answer, err);
	}
	inspection_release(&before);
	inspection_release(&inspection);
	message_release(&answer);
	json_decref(json);
	return rc;
}

static int find_ignored(const struct inspector *inspector, struct message *request, int socket,
			struct error *err)
{
	const char *path = message_take_text(request);
	struct message answer = { .kind = INSPECT_IGNORED };

	if (message_check(request, err) < 0)
		return -1;
	struct evidence_view view = inspector_view(inspector);
	char *highest = path ? ignored_find_highest(&view, path) : NULL;
	message_add_text(&answer, highest);
	int rc = message_send(socket, &answer, err);
	message_release(&answer);
	repositories_free(view.repositories);
	free(highest);
	return rc;
}

static int inspect_push(const struct inspector *inspector, struct message *request, int socket,
			struct error *err)
{
	json_t *push = message_take_json(request), *grants = json_array(), *evidence = NULL;
	struct push_origin origin = { .folder = message_take_text(request) };
	struct evidence_view view = inspector_view(inspector);
	struct message answer = { .kind = INSPECT_PUSH };

	for (const char *variable; (variable = message_take_text(request));)
		if (text_starts(variable, "GIT_DIR="))
			origin.git_dir = variable;
	int rc = jsonx_get_text(push, "url") ? message_check(request, err)
					     : error_set(err, "the push has no URL");
	if (rc == 0) {
		evidence = push_evidence_gather(push, origin, &view, grants);
		message_add_json(&answer, evidence);
		message_add_json(&answer, grants);
		rc = message_send(socket, &answer, err);
	}
	repositories_free(view.repositories);
	message_release(&answer);
	json_decref(evidence);
	json_decref(grants);
	json_decref(push);
	return rc;
}

static void serve(void *arg, int socket)
{
	struct inspector *inspector = arg;
	struct message request = { 0 };
	struct error err;
	int rc = message_receive(socket, &request, &err);

	/* It cannot start another, but the supervisor can start another inspector. */
	if (git_runner_is_lost(inspector->git))
		_exit(EXIT_ERROR);
	if (rc == 0 && request.kind == INSPECT_HOOK)
		rc = run_hook_answer(inspector, &request, socket, &err);
	else if (rc == 0 && request.kind == INSPECT_CONTROLS)
		rc = control_paths_answer(inspector, &request, socket, &err);
	else if (rc == 0 && request.kind == INSPECT_REPOSITORIES)
		rc = repository_search_answer(inspector, socket, &err);
	else if (rc == 0 && request.kind == INSPECT_HABITS)
		rc = habits_answer(&request, socket, &err);
	else if (rc == 0 && request.kind == INSPECT_LIFT)
		rc = lift_check_answer(inspector, &request, socket, &err);
	else if (rc == 0 && request.kind == INSPECT_PHRASE)
		rc = phrase_answer(inspector, &request, socket, &err);
	else if (rc == 0 && request.kind == INSPECT_IGNORED)
		rc = find_ignored(inspector, &request, socket, &err);
	else if (rc == 0 && request.kind == INSPECT_PUSH)
		rc = inspect_push(inspector, &request, socket, &err);
	else if (rc == 0 && request.kind == INSPECT_TENANT_RULES)
		rc = endpoint_match_answer(inspector->endpoint_match, &request, socket, &err);
	else if (rc == 0 && (request.kind == INSPECT_EXEC || request.kind == INSPECT_STEP))
		rc = exec_rules_answer(inspector, &request, socket, &err);
	else if (rc == 0)
		rc = inspect_action(inspector, &request, socket, &err);
	if (rc < 0) {
		mask_copy(err.text, sizeof(err.text), err.text);
		message_send_error(socket, &err);
	}
	message_release(&request);
}

void inspector_serve(const struct hook_format *(*find_format)(const char *agent))
{
	struct endpoint_match endpoint_match = { .lock = PTHREAD_RWLOCK_INITIALIZER };
	struct inspector inspector = { .find_format = find_format,
				       .endpoint_match = &endpoint_match,
				       .search.lock = PTHREAD_MUTEX_INITIALIZER,
				       .secrets_lock = PTHREAD_MUTEX_INITIALIZER,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .states = json_object(),
				       .asked = json_object() };

	prctl(PR_SET_NAME, "approvd-inspect");
	helper_main(&(struct helper_program){ set_up, serve, &inspector });
}
