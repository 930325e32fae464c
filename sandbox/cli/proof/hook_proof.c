#include "sandbox/cli/proof/hook_proof.h"

#include "policy/base/program.h"
#include "policy/config/config.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/cli/proof/throwaway.h"
#include "sandbox/supervisor/control.h"

#include <sys/mman.h>

enum { START_TIMEOUT_S = 30, OUTPUT_MAX_BYTES = 4096 };
enum { PRINTED_MAX_BYTES = 1 << 20, ARGV_MAX_BYTES = 1 << 20 };

/* All that one proof works with. */
struct trial {
	struct hook_proof *proof;
	const char *name;
	char *program;
	struct preset preset;
	struct config *config;
	struct throwaway throwaway;
	struct strlist argv;
	struct strlist env;
	struct agent *agent; /* with the hook of `run`; or NULL */
};

/* How one start of the agent ended. */
struct ending {
	bool timed_out;
	int status;
	char output[2][OUTPUT_MAX_BYTES]; /* the ends of stdout and stderr */
};

static int load_config(struct trial *trial, const struct config_source *given, struct error *err)
{
	struct config_source source = *given;

	source.trial = source.block_net = true;
	source.sandbox = config_mode_names[SANDBOX_READ_ONLY];
	if (config_load(&trial->config, &source, err) < 0)
		return -1;
	if (trial->config->backend == BACKEND_EXTERNAL)
		trial->config->backend = BACKEND_AUTO;
	trial->config->inherit_pid_namespace = false;
	strlist_release(&trial->config->pass_env);
	return 0;
}

/* What is set here replaces the user's value, and is not withheld as a secret. */
static void set_variables(struct trial *trial)
{
	struct strlist *set = &trial->env;
	json_t *name;
	size_t i;

	if (trial->agent)
		strlist_add_all(set, trial->agent->env.items);
	jsonx_add_texts(set, json_object_get(trial->preset.json, "proof_env"));
	strlist_take(set, mem_printf("TMPDIR=%s", trial->throwaway.tmp));
	json_array_foreach (json_object_get(trial->preset.json, "tmpdir_variables"), i, name)
		strlist_take(set,
			     mem_printf("%s=%s", json_string_value(name), trial->throwaway.tmp));
	struct strlist *kept = &trial->throwaway.plan->kept_variables, merged = STRLIST_INIT;
	for (i = set->count; i-- > 0;) {
		char *key = mem_strndup(set->items[i], strcspn(set->items[i], "="));

		if (!strlist_has(kept, key))
			strlist_add(&merged, set->items[i]);
		strlist_take(kept, key);
	}
	for (char **variable = environ; *variable; variable++) {
		char *key = mem_strndup(*variable, strcspn(*variable, "="));

		if (!strlist_has(kept, key))
			strlist_add(&merged, *variable);
		free(key);
	}
	strlist_release(set);
	*set = merged;
}

static int make_plan(struct trial *trial, const struct file_edits *edits, struct error *err)
{
	struct throwaway_request request = { .config = trial->config, .edits = edits };
	struct strlist configs = STRLIST_INIT;

	preset_add_paths(&trial->preset, "writable", &request.emptied);
	preset_add_paths(&trial->preset, "needs", &request.folders);
	preset_add_paths(&trial->preset, "configs", &configs);
	for (size_t i = 0; i < configs.count; i++)
		if (access(configs.items[i], F_OK) == 0)
			strlist_add(&request.folders, configs.items[i]);
	preset_add_paths(&trial->preset, "controls", &request.kept);
	preset_add_paths(&trial->preset, "settings", &request.kept);
	strlist_add(&request.kept, trial->program);
	int rc = throwaway_plan(&trial->throwaway, &request, err);
	strlist_release(&request.emptied);
	strlist_release(&request.folders);
	strlist_release(&request.kept);
	strlist_release(&configs);
	return rc;
}

static int prepare(struct trial *trial, const struct config_source *source,
		   const struct file_edits *edits, struct error *err)
{
	if (load_config(trial, source, err) < 0 || throwaway_init(&trial->throwaway, err) < 0)
		return -1;
	trial->preset.cwd = trial->throwaway.cwd;
	strlist_add(&trial->argv, trial->program);
	jsonx_add_texts(&trial->argv, json_object_get(trial->preset.json, "proof_args"));
	char *names[] = { (char *)trial->name, NULL };
	const struct agent_request request = { .config = trial->config,
					       .names = { .items = names, .count = 1 },
					       .argv = trial->argv.items,
					       .cwd = trial->throwaway.cwd };
	if ((!edits && agent_new(&trial->agent, &request, err) < 0) ||
	    make_plan(trial, edits ? edits : &trial->agent->files, err) < 0)
		return -1;
	set_variables(trial);
	return 0;
}

static int accept_caller(int listener)
{
	int caller = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	setsockopt(caller, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 1 },
		   sizeof(struct timeval));
	return caller;
}

/* An agent gives up on a refusal at once, while it tries a silent proxy for minutes. */
static void refuse_connection(int listener)
{
	static const char refusal[] =
		"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
	int caller = accept_caller(listener);
	char request[OUTPUT_MAX_BYTES];

	if (recv(caller, request, sizeof(request), 0) > 0)
		send(caller, refusal, strlen(refusal), MSG_NOSIGNAL);
	fd_close(caller);
}

static void read_callers_argv(int caller, struct strlist *argv)
{
	struct ucred peer = { 0 };
	struct buf words = BUF_INIT;

	getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	char *path = mem_printf("/proc/%d/cmdline", peer.pid);
	if (buf_read_file(&words, path, ARGV_MAX_BYTES, ERROR_IGNORED) == 0)
		for (size_t at = 0; at < words.len; at += strlen(words.data + at) + 1)
			strlist_add(argv, words.data + at);
	buf_release(&words);
	free(path);
}

/* Inside a sandbox every hook passes its event to the control socket, and records nothing. */
static bool hear_hook(struct trial *trial, int listener)
{
	struct message message = { 0 };
	int caller = accept_caller(listener);
	bool heard = message_receive(caller, &message, ERROR_IGNORED) == 0 &&
		     message.kind == CONTROL_HOOK &&
		     text_is(message_take_text(&message), trial->name) &&
		     message_take_flag(&message) == (trial->agent != NULL);

	strlist_release(&trial->proof->hook);
	if (heard)
		read_callers_argv(caller, &trial->proof->hook);
	message_release(&message);
	fd_close(caller);
	return heard;
}

/* Returns whether the hook was heard, once it is or the agent has ended or run out of time. */
static bool follow(struct trial *trial, struct sandbox *sandbox, bool awaits_hook,
		   struct ending *ending)
{
	enum { CONTROL, PROXY, COMMAND };
	struct pollfd watched[] = { [CONTROL] = { sandbox->control, POLLIN, 0 },
				    [PROXY] = { sandbox->proxy, POLLIN, 0 },
				    [COMMAND] = { sandbox->events, POLLIN, 0 } };
	int64_t deadline = clock_steady_ms() + START_TIMEOUT_S * 1000L, left;

	while ((left = deadline - clock_steady_ms()) > 0) {
		if (poll(watched, COUNT_OF(watched), (int)left) <= 0)
			continue;
		if (watched[CONTROL].revents && hear_hook(trial, sandbox->control) && awaits_hook)
			return true;
		if (watched[PROXY].revents)
			refuse_connection(sandbox->proxy);
		if (watched[COMMAND].revents &&
		    (sandbox_wait(sandbox, &ending->status, ERROR_IGNORED) < 0 ||
		     !WIFSTOPPED(ending->status)))
			return false;
	}
	ending->timed_out = true;
	return false;
}

/* A write past its size fails, so no program can fill the memory. */
static int open_output(void)
{
	int fd = memfd_create("output", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (ftruncate(fd, PRINTED_MAX_BYTES) == 0)
		fcntl(fd, F_ADD_SEALS, F_SEAL_GROW);
	return fd;
}

/* Takes fd. */
static void read_end(int fd, char text[OUTPUT_MAX_BYTES])
{
	off_t end = lseek(fd, 0, SEEK_CUR);
	off_t start = end < OUTPUT_MAX_BYTES ? 0 : end - (OUTPUT_MAX_BYTES - 1);
	ssize_t len = end < 0 ? 0 : pread(fd, text, (size_t)(end - start), start);

	while (len > 0 && strchr(" \r\n", text[len - 1]))
		len--;
	text[len > 0 ? len : 0] = '\0';
	fd_close(fd);
}

/* 1 if the hook was awaited and heard, else 0; -1 if no sandbox could be made. */
static int start_agent(struct trial *trial, char *const *argv, bool awaits_hook,
		       struct ending *ending, struct error *err)
{
	const struct launch launch = { .argv = argv,
				       .env = trial->env.items,
				       .stdio = { open("/dev/null", O_RDONLY | O_CLOEXEC),
						  open_output(), open_output() },
				       .session = SESSION_OWN,
				       .terminal = -1 };
	struct sandbox *sandbox = NULL;
	int rc = sandbox_launch(&sandbox, trial->throwaway.plan, &launch, err);

	*ending = (struct ending){ 0 };
	if (rc == 0)
		rc = follow(trial, sandbox, awaits_hook, ending);
	else
		trial->proof->result = PROOF_UNTRIED;
	sandbox_free(sandbox);
	fd_close(launch.stdio[0]);
	read_end(launch.stdio[1], ending->output[0]);
	read_end(launch.stdio[2], ending->output[1]);
	return rc;
}

static void describe_ending(struct buf *out, const struct ending *ending)
{
	const char *output = ending->output[ending->output[1][0] != '\0'];
	const char *line = strrchr(output, '\n');

	if (ending->timed_out)
		buf_printf(out, "it was stopped after %d s", START_TIMEOUT_S);
	else if (WIFEXITED(ending->status))
		buf_printf(out, "it ended with status %d", WEXITSTATUS(ending->status));
	else
		buf_printf(out, "signal %d ended it", WTERMSIG(ending->status));
	if (output[0])
		buf_printf(out, ", and last said \"%.200s\"", line ? line + 1 : output);
}

static bool is_shell_script(const char *program)
{
	int fd = open(program, O_RDONLY | O_CLOEXEC);
	char start[128] = "";
	bool script = read(fd, start, sizeof(start) - 1) > 0 && text_starts(start, "#!");

	fd_close(fd);
	start[strcspn(start, "\n")] = '\0';
	return script && (text_ends(start, "sh") || strstr(start, "sh "));
}

/* Adds what is known to keep a hook from running, as far as it is found here. */
static void add_causes(struct buf *out, const struct trial *trial)
{
	struct error ban;
	json_t *name;
	size_t i;

	if (preset_check_bans(&trial->preset, "settings", &ban) < 0)
		buf_printf(out, "%s; ", ban.text);
	json_array_foreach (json_object_get(trial->preset.json, "hook_ban_variables"), i, name) {
		const char *value = getenv(json_string_value(name));

		if (!trial->agent && value && value[0] && !text_list_has("0 false", value))
			buf_printf(out, "%s is set, which switches hooks off; ",
				   json_string_value(name));
	}
	if (is_shell_script(trial->program))
		buf_printf(out, "%s is a wrapper script, which may switch hooks off; ",
			   trial->program);
}

static int ask_version(struct trial *trial, struct agent_version *version, struct error *err)
{
	struct buf how = BUF_INIT;
	struct ending ending;

	if (agent_version_read(version, &trial->preset, trial->program))
		return 0;
	if (start_agent(trial, (char *[]){ trial->program, "--version", NULL }, false, &ending,
			err) < 0)
		return -1;
	if (agent_version_parse(version, ending.output[0]))
		return 0;
	describe_ending(&how, &ending);
	error_fill(err, 0, "%s --version gave no version: %s", trial->program, buf_text(&how));
	buf_release(&how);
	return -1;
}

static void try_hook(struct trial *trial, struct error *detail)
{
	struct agent_version version = { 0 };
	struct buf cause = BUF_INIT;
	struct ending ending;

	if (ask_version(trial, &version, detail) < 0 ||
	    agent_version_check(&version, &trial->preset, trial->name, detail) < 0)
		return;
	int heard = start_agent(trial, trial->agent ? trial->agent->argv.items : trial->argv.items,
				true, &ending, detail);
	if (heard > 0) {
		trial->proof->result = PROOF_HEARD;
		error_fill(detail, 0, "%s %s called %s", trial->name, version.text,
			   trial->agent ? "the hook that approvd run brings" : "approvd's hook");
	} else if (heard == 0) {
		add_causes(&cause, trial);
		describe_ending(&cause, &ending);
		error_fill(detail, 0, "%s %s was started and did not call approvd's hook: %s",
			   trial->name, version.text, buf_text(&cause));
	}
	buf_release(&cause);
}

void hook_proof_init(struct hook_proof *proof, const char *name, const struct config_source *source,
		     const struct file_edits *edits)
{
	char *cwd = getcwd(NULL, 0);
	struct trial trial = { .proof = proof,
			       .name = name,
			       .program = program_find(name, getenv("PATH"), cwd ? cwd : "/") };

	*proof = (struct hook_proof){ .result = trial.program ? PROOF_FAILED : PROOF_NO_AGENT };
	preset_init(&trial.preset, name, NULL);
	if (!trial.program)
		error_fill(&proof->detail, 0, "%s is not on the PATH", name);
	else if (prepare(&trial, source, edits, &proof->detail) == 0)
		try_hook(&trial, &proof->detail);
	agent_free(trial.agent);
	throwaway_release(&trial.throwaway);
	config_free(trial.config);
	preset_release(&trial.preset);
	strlist_release(&trial.argv);
	strlist_release(&trial.env);
	free(trial.program);
	free(cwd);
}

void hook_proof_release(struct hook_proof *proof)
{
	strlist_release(&proof->hook);
}
