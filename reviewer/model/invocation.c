#include "reviewer/model/invocation.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"

static const char *const codex_features[] = {
	"apps",       "browser_use",      "computer_use", "goals",
	"hooks",      "image_generation", "multi_agent",  "plugins",
	"shell_tool", "sleep_tool",       "tool_suggest", "view_image",
};

static void call_claude(struct invocation *invocation, char *model, char *instructions)
{
	strlist_add_all(&invocation->argv,
			(char *[]){ "-p", "--safe-mode", "--tools", "", "--strict-mcp-config",
				    "--no-session-persistence", "--system-prompt", instructions,
				    "--model", model, NULL });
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
				    "--model", model, NULL });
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

	*invocation = (struct invocation){ 0 };
	strlist_add(&invocation->argv, command[0]);
	if (text_is(path_name(command[0]), "claude"))
		call_claude(invocation, model, instructions);
	else if (text_is(path_name(command[0]), "codex"))
		call_codex(invocation, model, instructions);
	else
		buf_printf(&invocation->input, "%s\n", instructions);
	strlist_add_all(&invocation->argv, command + 1);
	buf_add_text(&invocation->input, buf_text(question->prompt));
}

void invocation_release(struct invocation *invocation)
{
	strlist_release(&invocation->argv);
	buf_release(&invocation->input);
	buf_release(&invocation->side_file);
}
