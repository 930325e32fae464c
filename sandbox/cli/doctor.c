#include "sandbox/cli/doctor/doctor.h"
#include "policy/base/program.h"
#include "policy/rules/policy.h"
#include "policy/rules/rules.h"
#include "sandbox/agents/adapter.h"
#include "sandbox/backend/backend.h"
#include "sandbox/cli/commands.h"
#include "sandbox/cli/proof/hook_proof.h"
#include "sandbox/cli/reviewer_socket.h"

#define FIX_START                                                                              \
	"Allow unprivileged user namespaces. On Ubuntu 24.04, load the AppArmor profile that " \
	"comes with approvd, or install bubblewrap. In a container that is itself the "        \
	"boundary, use --backend external."
#define FIX_BROKEN                                                                              \
	"Do not rely on this backend here. Try the other with --backend, and report this with " \
	"the output of uname -a."
#define FIX_HOLD                                                                               \
	"Another program holds the kernel's one seccomp listener: an outer sandbox, or WSL's " \
	"mirrored networking. Until it is off, writes outside just fail; use --read-write."
#define FIX_MODEL                                                                           \
	"Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or check model and model_provider under " \
	"[auto_review], and the provider's base_url, wire_api and env_key."
#define FIX_ENDPOINT "Check the endpoint's URL, endpoint_ca_file, and the token in APPROVD_TOKEN."

enum { PROBE_START_MS = 10000 };

enum finding { FINDING_FAILED, FINDING_WARNING, FINDING_SKIPPED, FINDING_OK };

static const char *const finding_names[] = { "failed", "warning", "skipped", "ok" };

static void note(json_t *checks, const char *name, enum finding finding, const char *detail,
		 const char *fix)
{
	json_t *check = json_pack("{ssss}", "name", name, "status", finding_names[finding]);

	jsonx_set_text(check, "detail", detail);
	jsonx_set_text(check, "fix", finding < FINDING_SKIPPED ? fix : NULL);
	json_array_append_new(checks, check);
}

static void check_settings(json_t *checks, const struct config *config)
{
	struct policy *policy = NULL;
	struct error err;

	note(checks, "config", FINDING_OK,
	     access(config->file, F_OK) == 0 ? config->file : "the defaults", NULL);
	if (config->mode == SANDBOX_FULL_ACCESS)
		note(checks, "mode", FINDING_WARNING, "this configuration turns the sandbox off",
		     "Set sandbox_mode = \"workspace-write\", or pass --approve-for-me.");
	if (policy_load(&policy, config, &err) < 0)
		note(checks, "rules", FINDING_FAILED, err.text,
		     "Correct that line or file of the rules.");
	else
		note(checks, "rules", FINDING_OK,
		     policy->rules->first ? config->rules_folder : "none", NULL);
	policy_free(policy);
}

static void check_tenants(json_t *checks, const struct config *server)
{
	const char *name;
	json_t *file;

	json_object_foreach (server->server.tenants, name, file) {
		const struct config_source source = { .file = json_string_value(file) };
		struct config *config = NULL;
		struct policy *policy = NULL;
		struct error err;

		if (config_load(&config, &source, &err) < 0 ||
		    policy_load(&policy, config, &err) < 0) {
			error_prepend(&err, "tenant %s", name);
			note(checks, "tenants", FINDING_FAILED, err.text,
			     "Correct that; until then a server keeps the tenant's last good "
			     "policy.");
		}
		policy_free(policy);
		config_free(config);
	}
}

/* It is not created here, so the nearest folder that exists answers for it. */
static void check_store(json_t *checks, const struct config *config)
{
	if (config->db && strstr(config->db, "://")) {
		note(checks, "store", FINDING_SKIPPED,
		     "a database server; try approvd audit verify", NULL);
		return;
	}
	char *path = config->db ? mem_strdup(config->db) : path_state("audit.db");
	char *nearest = mem_strdup(path);
	while (access(nearest, W_OK) < 0 && errno == ENOENT && nearest[0])
		*strrchr(nearest, '/') = '\0';
	note(checks, "store", access(nearest, W_OK) < 0 ? FINDING_FAILED : FINDING_OK, path,
	     "Make it writable, or choose another place with --db or XDG_STATE_HOME.");
	free(nearest);
	free(path);
}

static void compare_results(json_t *checks, const json_t *inside, const json_t *outside)
{
	for (const struct access_test *test = access_tests; test->name; test++) {
		const json_t *result = json_object_get(inside, test->name);
		enum finding finding = result && json_is_true(result) == test->allowed
					       ? FINDING_OK
					       : FINDING_FAILED;

		if (finding == FINDING_OK && !test->allowed && !jsonx_get_flag(outside, test->name))
			finding = FINDING_SKIPPED;
		char *detail =
			mem_printf("%s%s%s", finding == FINDING_FAILED ? "it is not so that " : "",
				   test->promise,
				   finding == FINDING_SKIPPED ? ", also without a sandbox" : "");
		note(checks, test->name, finding, detail, FIX_BROKEN);
		free(detail);
	}
}

/* Returns whether the sandbox started. A failure's messages stay in messages. */
static bool try_backend(json_t *checks, const struct scratch *scratch, const char *backend,
			struct buf *messages)
{
	json_t *inside = scratch_run_tests(scratch, backend, messages), *outside;
	bool held = strstr(buf_text(messages), path_name(SCRATCH_OUTSIDE));

	if (!inside)
		return false;
	outside = scratch_run_tests(scratch, NULL, messages);
	note(checks, "sandbox", FINDING_OK, backend, NULL);
	compare_results(checks, inside, outside);
	note(checks, "live-approval", held ? FINDING_OK : FINDING_WARNING,
	     held ? "a write outside is held for a verdict" : "a write outside cannot be held",
	     FIX_HOLD);
	json_decref(inside);
	json_decref(outside);
	return true;
}

static void check_sandbox(json_t *checks, enum backend_choice choice)
{
	const char *asked = config_backend_names[choice];
	const struct backend *named = backend_find(asked);
	struct buf messages = BUF_INIT;
	struct scratch scratch;
	struct error err;
	bool started = false;

	if (named && !named->confines) {
		note(checks, "sandbox", FINDING_SKIPPED, "the container is the boundary", NULL);
		return;
	}
	if (scratch_init(&scratch, &err) < 0) {
		note(checks, "sandbox", FINDING_FAILED, err.text,
		     "Set TMPDIR to a short, writable path.");
		scratch_release(&scratch);
		return;
	}
	for (const struct backend *backend = backends; backend->name && !started; backend++) {
		if (!backend_suits(backend, asked, true))
			continue;
		buf_printf(&messages, "%s%s: ", messages.len ? "; " : "", backend->name);
		started = try_backend(checks, &scratch, backend->name, &messages);
	}
	if (!started)
		note(checks, "sandbox", FINDING_FAILED, buf_text(&messages), FIX_START);
	scratch_release(&scratch);
	buf_release(&messages);
}

static void check_model(json_t *checks, const struct config *config,
			const struct config_source *source)
{
	struct strlist argv = STRLIST_INIT;
	struct buf messages = BUF_INIT;

	strlist_take(&argv, program_own(LOCAL_REVIEWER_PROGRAM));
	strlist_add(&argv, "probe");
	config_source_add_args(source, &argv);
	json_t *probe = doctor_capture(argv.items, environ, NULL,
				       config->review.timeout_ms + PROBE_START_MS, &messages);
	const char *model = jsonx_get_text(probe, "model");
	const char *detail = jsonx_get_text(probe, "detail");
	bool has_model =
		model || config->review.model || config->review.model_provider || config->endpoint;
	/* With no model at all, rules and a person still decide. */
	enum finding failure = has_model ? FINDING_FAILED : FINDING_WARNING;
	if (probe) {
		buf_set_len(&messages, 0);
		buf_printf(&messages, "%s%s%s", model ? model : "", model && *model ? ": " : "",
			   detail ? detail : "");
		note(checks, "model", jsonx_get_flag(probe, "ok") ? FINDING_OK : failure,
		     buf_text(&messages), config->endpoint ? FIX_ENDPOINT : FIX_MODEL);
	} else {
		note(checks, "model", FINDING_FAILED, buf_text(&messages),
		     "Install approvd-reviewer beside approvd, from the same build.");
	}
	json_decref(probe);
	buf_release(&messages);
	strlist_release(&argv);
}

/* The tool's hook must be sound for at least one agent. */
static void check_integration(json_t *checks, const struct config *config, const char *tool)
{
	struct agent_request request = { config, .cwd = "/", .kontext = text_is(tool, "kontext"),
					 .numbat = text_is(tool, "numbat") };
	char *fix = mem_printf("Run approvd integrations setup %s --agent NAME.", tool);
	struct buf messages = BUF_INIT;
	bool found = false;

	for (const struct preset_file *preset = preset_files; preset->name; preset++) {
		char *argv[] = { (char *)preset->name, NULL };
		struct agent *agent = NULL;
		struct error err;

		request.argv = argv;
		buf_printf(&messages, "%s%s: %s", messages.len ? "; " : "", preset->name,
			   agent_new(&agent, &request, &err) < 0 ? err.text : "its hook is there");
		found = found || agent;
		agent_free(agent);
	}
	note(checks, tool, found ? FINDING_OK : FINDING_FAILED, messages.data, fix);
	buf_release(&messages);
	free(fix);
}

/* Whether `integrations` would change a file to install this hook, or with NULL to remove it. */
static bool would_change(const struct adapter *adapter, const struct strlist *hook)
{
	struct file_edits edits = { 0 };
	struct buf shown = BUF_INIT;
	struct preset preset;

	preset_init(&preset, adapter->format.name, NULL);
	bool changes = adapter->install(&edits, preset.folder, hook, ERROR_IGNORED) == 0 &&
		       file_edits_describe(&edits, &shown);
	preset_release(&preset);
	file_edits_release(&edits);
	buf_release(&shown);
	return changes;
}

static void check_agent(json_t *checks, const struct adapter *adapter,
			const struct config_source *source)
{
	static const enum finding findings[] = { [PROOF_FAILED] = FINDING_FAILED,
						 [PROOF_UNTRIED] = FINDING_WARNING,
						 [PROOF_NO_AGENT] = FINDING_SKIPPED,
						 [PROOF_HEARD] = FINDING_OK };
	const char *name = adapter->format.name;
	bool is_set_up = would_change(adapter, NULL);
	char *fix = mem_printf("Remove that cause%s%s.",
			       is_set_up ? ", and repeat approvd integrations setup " : "",
			       is_set_up ? name : "");
	struct hook_proof proof;

	hook_proof_init(&proof, name, source, is_set_up ? &(struct file_edits){ 0 } : NULL);
	enum finding finding = findings[proof.result];
	if (finding == FINDING_WARNING || finding == FINDING_SKIPPED)
		error_prepend(&proof.detail, "the hook is unproved");
	/* One event was heard. It speaks for the others only if all are as setup writes them. */
	if (finding == FINDING_OK && is_set_up && would_change(adapter, &proof.hook)) {
		finding = FINDING_FAILED;
		error_fill(&proof.detail, 0,
			   "the hook in %s's settings was changed or is out of date, so tool calls "
			   "may go unheard",
			   name);
	}
	note(checks, name, finding, proof.detail.text, fix);
	hook_proof_release(&proof);
	free(fix);
}

static void print_check(const json_t *check)
{
	text_print(stdout, "%-8s %-14s %s", jsonx_get_text(check, "status"),
		   jsonx_get_text(check, "name"), jsonx_get_text(check, "detail"));
	if (jsonx_get_text(check, "fix"))
		printf("%8s fix: %s\n", "", jsonx_get_text(check, "fix"));
}

/* Takes checks. */
static int report(json_t *checks, bool as_json)
{
	bool ok = true;

	for (size_t i = 0; i < json_array_size(checks); i++) {
		const json_t *check = json_array_get(checks, i);

		ok = ok && !text_is(jsonx_get_text(check, "status"), finding_names[FINDING_FAILED]);
		if (!as_json)
			print_check(check);
	}
	if (as_json)
		jsonx_output(json_pack("{sbsO}", "ok", ok, "checks", checks));
	json_decref(checks);
	return !ok;
}

static json_t *run_checks(const struct config_source *source, bool kontext, bool numbat)
{
	json_t *checks = json_array();
	struct config *config;
	struct error err;

	if (config_load(&config, source, &err) < 0) {
		note(checks, "config", FINDING_FAILED, err.text, "Correct that setting.");
		check_sandbox(checks, BACKEND_AUTO);
		return checks;
	}
	check_settings(checks, config);
	check_tenants(checks, config);
	check_store(checks, config);
	check_sandbox(checks, config->backend);
	check_model(checks, config, source);
	for (const struct preset_file *preset = preset_files; preset->name; preset++)
		if (adapter_find(preset->name))
			check_agent(checks, adapter_find(preset->name), source);
	if (kontext)
		check_integration(checks, config, "kontext");
	if (numbat)
		check_integration(checks, config, "numbat");
	config_free(config);
	return checks;
}

int doctor_main(struct command_line *line, struct error *err)
{
	bool as_json = false, attempt = false, kontext = false, numbat = false;
	const struct option_row rows[] = {
		CONFIG_OPTIONS(&line->source),
		{ "backend", 0, .value = &line->source.backend },
		{ "json", 0, .flag = &as_json },
		{ "kontext", 0, .flag = &kontext },
		{ "numbat", 0, .flag = &numbat },
		{ "attempt", 0, .flag = &attempt },
		{ 0 },
	};
	int first = options_parse(rows, OPTIONS_ANYWHERE, line->argc, line->argv, err);

	if (first < 0)
		return -1;
	if (first < line->argc)
		return error_set(err, "doctor takes no argument, and got \"%s\"",
				 line->argv[first]);
	return attempt ? access_test_run_all()
		       : report(run_checks(&line->source, kontext, numbat), as_json);
}
