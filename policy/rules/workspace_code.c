#include "policy/rules/workspace.h"

#include "policy/known/lifted_programs.h"

#define PLAIN_PROGRAMS \
	"cat cd cp curl echo gh glab grep head jq ls mkdir mv printf rm sleep tail tee touch wc"
/* Any other word may be an alias. */
#define PLAIN_GIT                                                                              \
	"add branch checkout cherry-pick clone commit diff fetch log ls-remote merge mv pull " \
	"push rebase remote reset restore revert rm show stash status submodule switch tag"

/* The options of ssh end at its second operand, where the remote command starts. */
static bool ssh_names_code(const struct part *part)
{
	bool is_ssh = text_is(part_program(part), "ssh");

	for (size_t i = 1, operands = 0; i < part->words.count && operands < 2; i++) {
		const char *word = part_word(part, i), *value;
		const char *letter =
			strpbrk(word, is_ssh ? "BDEFIJLOPQRSWbceilmopw" : "DFJPSXbcilo");

		if (part->words.items[i].flags && strchr("$`*?[{-", *word))
			return true;
		operands += is_ssh && *word != '-';
		if (*word != '-' || !letter)
			continue;
		value = letter[1] ? letter + 1 : part_word(part, ++i);
		if (strchr(is_ssh ? "FI" : "DFSb", *letter) ||
		    (*letter == 'o' && value &&
		     (part->words.items[i].flags || strcasestr(value, "Command") ||
		      strcasestr(value, "Provider") || strcasestr(value, "XAuthLocation"))))
			return true;
	}
	return false;
}

/* Such as kubectl's --kubeconfig, whose file can name a program that gives the login. */
static bool client_names_code(const struct part *part, const struct lifted_program *client)
{
	bool found = false;

	if (client->options_first && part->words.count > 1 && *part_word(part, 1) != '-')
		return false;
	for (size_t i = 1; i < part->words.count && !found; i++) {
		char *name = mem_strndup(part_word(part, i), strcspn(part_word(part, i), "="));

		found = text_list_has(client->settings_options, name) ||
			text_list_has(client->unsafe_options, name);
		free(name);
	}
	return found;
}

bool workspace_code_in_options(const struct part *part)
{
	const struct lifted_program *client = lifted_program_find(part_program(part));
	const char *subcommand = part_word(part, 1);

	if (client)
		return client->kind == LIFTED_OPENSSH ? ssh_names_code(part)
						      : client_names_code(part, client);
	if (!text_is(part_program(part), "git") || !subcommand || part->transparent)
		return false;
	if (part_wraps(part) || part_has_option(part, 0, "upload-pack") ||
	    part_has_option(part, 0, "receive-pack") || part_has_option(part, 0, "exec"))
		return true;
	if (text_is(subcommand, "grep"))
		return part_has_option(part, 'O', "open-files-in-pager");
	if (text_is(subcommand, "clone"))
		return part_has_option(part, 'c', "config") ||
		       part_has_option(part, 'u', "template");
	/* A push to a folder runs that repository's hooks. */
	return text_is(subcommand, "push") && part_has_argument(part, ".* /* file:*");
}

bool workspace_code_in_assignments(struct workspace *workspace, const struct part *part)
{
	for (size_t i = 0; i < part->assignments.count; i++)
		if (workspace_assignment_effect(workspace, part, &part->assignments.items[i]) ==
		    EFFECT_CHANGES)
			return true;
	return false;
}

bool workspace_code_in_part(struct workspace *workspace, const struct part *part)
{
	const char *program = part_program(part);

	if (workspace_code_in_assignments(workspace, part) || workspace_code_in_options(part))
		return true;
	if (!part->words.count)
		return false;
	if (part->file || part->words.items->flags || !programs_is_system(part_word(part, 0)))
		return true;
	if (part->transparent || text_list_has(PLAIN_PROGRAMS, program) ||
	    part_is_among(part, "git", PLAIN_GIT, NULL))
		return false;
	return routine_why_not(workspace, part);
}

bool workspace_code_in_hooks(const json_t *scripts)
{
	const char *stages = "*install *prepare *pack *publish *publishOnly";

	for (size_t i = 0; i < json_array_size(scripts); i++) {
		const char *kind = jsonx_get_text(json_array_get(scripts, i), "kind"),
			   *path = jsonx_get_text(json_array_get(scripts, i), "path");

		if (text_is(kind, "git hook") || text_is(kind, "git setting") ||
		    text_is(kind, "more scripts"))
			return true;
		if (text_is(kind, "package script") && (!path || text_list_matches(stages, path)))
			return true;
	}
	return false;
}
