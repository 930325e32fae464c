#include "reviewer/model/invocation.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"

#include <ctype.h>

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

static void add_prompt(struct buf *out, const char *prompt, bool (*is_mention)(const char *at))
{
	for (const char *at = prompt; *at; at++) {
		if (at > prompt && is_mention(at))
			buf_printf(out, "\\u%04x", (unsigned)*at);
		else
			buf_add_char(out, *at);
	}
}

static void call_claude(struct invocation *invocation, char *model, char *instructions)
{
	strlist_add_all(&invocation->argv,
			(char *[]){ "-p", "--safe-mode", "--tools", "", "--strict-mcp-config",
				    "--no-session-persistence", "--output-format", "json",
				    "--system-prompt", instructions, "--model", model, NULL });
}

/* Only --settings outranks the user's settings file, and a file keeps keys out of argv. */
static void pass_claude_settings(struct invocation *invocation, const json_t *agent_api)
{
	const json_t *settings = json_object_get(agent_api, "claude_settings");

	if (!settings)
		return;
	doc_dump(&invocation->side_file, settings);
	strlist_add(&invocation->argv, "--settings=../" INVOCATION_SIDE_FILE);
}

/* Some of Codex's tools come with a model's entry in its catalogue, so it gets a bare one. */
static void call_codex(struct invocation *invocation, char *model, char *instructions)
{
	json_t *catalogue = json_pack(
		"{s:[{s:s, s:s, s:s, s:s, s:s, s:b, s:b, s:i, s:[], s:[], s:{s:s, s:i}}]}",
		"models", "slug", model, "display_name", model, "base_instructions", instructions,
		"shell_type", "disabled", "visibility", "list", "supported_in_api", true,
		"support_verbosity", false, "priority", 1, "supported_reasoning_levels",
		"experimental_supported_tools", "truncation_policy", "mode", "bytes", "limit",
		10000);

	doc_dump(&invocation->side_file, catalogue);
	json_decref(catalogue);
	strlist_add_all(&invocation->argv,
			(char *[]){ "exec", "--skip-git-repo-check", "--ephemeral",
				    "--ignore-user-config", "--ignore-rules", "--sandbox=read-only",
				    "--config=web_search=disabled", "--config=agents.enabled=false",
				    "--config=tools.experimental_request_user_input.enabled=false",
				    "--config=skills.include_instructions=false",
				    "--config=skills.bundled.enabled=false", "--model", model,
				    NULL });
	strlist_add(&invocation->argv, "--config=model_catalog_json=../" INVOCATION_SIDE_FILE);
	for (size_t i = 0; i < COUNT_OF(codex_features); i++)
		strlist_take(&invocation->argv,
			     mem_printf("--config=features.%s=false", codex_features[i]));
}

void invocation_init(struct invocation *invocation, const struct model_choice *choice,
		     const struct question *question)
{
	char *const *command = choice->provider.command.items;
	char *model = (char *)choice->model, *instructions = (char *)question->instructions;
	const char *prompt = buf_text(question->prompt);

	*invocation = (struct invocation){ 0 };
	strlist_add(&invocation->argv, command[0]);
	if (text_is(path_name(command[0]), "claude")) {
		call_claude(invocation, model, instructions);
		pass_claude_settings(invocation, choice->agent_api);
		add_prompt(&invocation->input, prompt, is_file_mention);
	} else if (text_is(path_name(command[0]), "codex")) {
		call_codex(invocation, model, instructions);
		doc_add_texts(&invocation->argv, json_object_get(choice->agent_api, "codex_args"));
		add_prompt(&invocation->input, prompt, is_skill_mention);
	} else {
		buf_printf(&invocation->input, "%s\n%s", instructions, prompt);
	}
	strlist_add_all(&invocation->argv, command + 1);
}

void invocation_release(struct invocation *invocation)
{
	strlist_release(&invocation->argv);
	buf_release(&invocation->input);
	buf_release(&invocation->side_file);
}
