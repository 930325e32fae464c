/* Runs a command provider with arguments from the configuration alone, and no tools or hooks. */
#include "policy/base/program.h"
#include "reviewer/model/monitor.h"

#include <sys/syscall.h>

enum { TEXT_MAX_BYTES = 64 << 20, STALE_SECONDS = 24 * 3600 };

/* The buffers become files beside the empty folder that the command runs in. */
struct invocation {
	struct strlist argv;
	struct buf instructions, prompt; /* from the reviewer, and so not trusted */
	struct buf input;
	struct buf settings;
};

static const char *const codex_features[] = {
	"apps",       "browser_use",      "computer_use", "goals",
	"hooks",      "image_generation", "multi_agent",  "plugins",
	"shell_tool", "sleep_tool",       "tool_suggest", "view_image",
};

/*
 * Even with no tools, claude attaches the file of each @path in its prompt, and codex the skill of
 * each $name or [$link](path). Both signs occur only within JSON strings, where an escape reads
 * the same.
 */
static bool is_file_mention(const char *at)
{
	return *at == '@' && !isalnum((unsigned char)at[-1]);
}

static bool is_skill_mention(const char *at)
{
	return *at == '$' && (at[-1] == '[' || islower((unsigned char)at[1]));
}

/* A sign at the very start could make the prompt a command to the client. */
static void add_prompt(struct invocation *invocation, bool (*is_mention)(const char *at))
{
	const char *prompt = buf_text(&invocation->prompt);

	for (const char *at = prompt; *at; at++) {
		if (at == prompt ? !isalnum((unsigned char)*at) : is_mention(at))
			buf_printf(&invocation->input, "\\u%04x", (unsigned char)*at);
		else
			buf_add_char(&invocation->input, *at);
	}
}

/* Only --settings outranks the user's settings file, and a file keeps keys out of argv. */
static void call_claude(struct invocation *invocation, const struct model_choice *choice)
{
	const json_t *settings = json_object_get(choice->agent_api, "claude_settings");

	strlist_add_all(&invocation->argv,
			(char *[]){ "-p", "--safe-mode", "--tools", "", "--strict-mcp-config",
				    "--no-session-persistence", "--output-format", "json",
				    "--system-prompt-file", "../instructions", "--model",
				    (char *)choice->model, NULL });
	if (settings) {
		jsonx_dump(&invocation->settings, settings);
		strlist_add(&invocation->argv, "--settings=../settings.json");
	}
	add_prompt(invocation, is_file_mention);
}

/* Some of Codex's tools come with a model's entry in its catalogue, so it gets a bare one. */
static void call_codex(struct invocation *invocation, const struct model_choice *choice)
{
	char *model = (char *)choice->model;
	json_t *catalogue = json_pack(
		"{s:[{s:s, s:s, s:o, s:s, s:s, s:b, s:b, s:i, s:[], s:[], s:{s:s, s:i}}]}",
		"models", "slug", model, "display_name", model, "base_instructions",
		jsonx_text(buf_text(&invocation->instructions)), "shell_type", "disabled",
		"visibility", "list", "supported_in_api", true, "support_verbosity", false,
		"priority", 1, "supported_reasoning_levels", "experimental_supported_tools",
		"truncation_policy", "mode", "bytes", "limit", 10000);

	jsonx_dump(&invocation->settings, catalogue);
	json_decref(catalogue);
	strlist_add_all(&invocation->argv,
			(char *[]){ "exec", "--skip-git-repo-check", "--ephemeral",
				    "--ignore-user-config", "--ignore-rules", "--sandbox=read-only",
				    "--config=web_search=disabled", "--config=agents.enabled=false",
				    "--config=tools.experimental_request_user_input.enabled=false",
				    "--config=skills.include_instructions=false",
				    "--config=skills.bundled.enabled=false", "--model", model,
				    "--config=model_catalog_json=../settings.json", NULL });
	for (size_t i = 0; i < COUNT_OF(codex_features); i++)
		strlist_take(&invocation->argv,
			     mem_printf("--config=features.%s=false", codex_features[i]));
	jsonx_add_texts(&invocation->argv, json_object_get(choice->agent_api, "codex_args"));
	add_prompt(invocation, is_skill_mention);
}

/* A command that opens /dev/stdout would write any file that the reviewer could merely name. */
static bool is_writable(int fd)
{
	return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
}

static int prepare(struct invocation *invocation, const struct model_choice *choice,
		   const int fds[MONITOR_FDS], struct error *err)
{
	char *const *command = choice->provider.command.items;

	if (!is_writable(fds[MONITOR_STDOUT]) || !is_writable(fds[MONITOR_STDERR]))
		return error_set(err, "the command's output is not the reviewer's to write");
	if (buf_read_fd(&invocation->instructions, fds[MONITOR_INSTRUCTIONS], "the instructions",
			TEXT_MAX_BYTES, err) < 0 ||
	    buf_read_fd(&invocation->prompt, fds[MONITOR_PROMPT], "the prompt", TEXT_MAX_BYTES,
			err) < 0)
		return -1;
	strlist_add(&invocation->argv, command[0]);
	if (text_is(path_name(command[0]), "claude"))
		call_claude(invocation, choice);
	else if (text_is(path_name(command[0]), "codex"))
		call_codex(invocation, choice);
	else
		buf_printf(&invocation->input, "%s\n%s", buf_text(&invocation->instructions),
			   buf_text(&invocation->prompt));
	strlist_add_all(&invocation->argv, command + 1);
	return 0;
}

/* Makes a file in the working folder, and returns it open at its start. */
static int write_file(const char *name, const struct buf *content, struct error *err)
{
	int fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_errno(err, "cannot create the command's %s", name);
	return buf_write_fd(content, fd, name, err) < 0 || lseek(fd, 0, SEEK_SET) < 0 ? -1 : fd;
}

static int run_here(const struct invocation *invocation, const int fds[MONITOR_FDS],
		    struct error *err)
{
	const int stdio[] = { write_file("input", &invocation->input, err), fds[MONITOR_STDOUT],
			      fds[MONITOR_STDERR] };
	struct pollfd ends[] = { { fds[MONITOR_REPLY], POLLIN, 0 }, { -1, POLLIN, 0 } };
	int status = -1;
	pid_t pid;

	if (stdio[0] < 0 || write_file("instructions", &invocation->instructions, err) < 0 ||
	    write_file("settings.json", &invocation->settings, err) < 0 ||
	    path_make_folders("empty", err) < 0 ||
	    program_spawn(&pid, invocation->argv.items, environ, stdio, "empty", err) < 0)
		return -1;
	ends[1].fd = (int)syscall(SYS_pidfd_open, pid, 0);
	TEMP_FAILURE_RETRY(poll(ends, COUNT_OF(ends), -1));
	/* Killed while its leader is unreaped, so that the group's number cannot be another's. */
	kill(-pid, SIGKILL);
	waitpid(pid, &status, 0);
	return status;
}

/* The folder is in approvd's state, which neither a sandbox nor the reviewer can write to. */
int command_runner_run(const struct model_choice *choice, const int fds[MONITOR_FDS],
		       struct error *err)
{
	struct invocation invocation = { 0 };
	char *parent = path_state("run"), *folder = mem_printf("%s/model-XXXXXX", parent);
	int status = -1;

	/* A monitor that was killed leaves its folders behind. */
	path_remove_old(parent, "model-", STALE_SECONDS);
	if (prepare(&invocation, choice, fds, err) == 0 && path_make_folders(parent, err) == 0) {
		if (mkdtemp(folder) && chdir(folder) == 0)
			status = run_here(&invocation, fds, err);
		else
			error_errno(err, "cannot create %s", folder);
		path_remove_tree(folder);
	}
	free(folder);
	free(parent);
	return status;
}
