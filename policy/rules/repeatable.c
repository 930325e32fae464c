/*
 * Which actions have the same effect each time. It is an allow-list, because the text of a command
 * does not show which of its words are files, nor what else its program reads.
 */
#include "policy/base/text.h"
#include "policy/mask.h"
#include "policy/rules/destructive.h"
#include "policy/rules/hearing.h"
#include "policy/rules/reuse.h"
#include "policy/rules/routine.h"
#include "policy/rules/workspace_code.h"
#include "policy/shell/flags.h"
#include "policy/shell/part.h"

/* They send no file's content anywhere, and copy none out of its repository. */
static const struct {
	const char *program, *subcommands, *verbs;
} repeatable[] = {
	{ "git", "add clone commit fetch ls-remote pull restore switch", NULL },
	{ "gh", "pr issue run repo release workflow auth", "view list diff checks status watch" },
	{ "echo printf mkdir touch gofmt", NULL, NULL },
};

/* Inside the sandbox, these ask only for their registry and their caches. */
#define PACKAGE_MANAGERS "npm pnpm yarn bun pip pip3 uv poetry cargo go bundle"
#define DOWNLOADS "install i ci add sync fetch get mod build"

static bool is_among(const char *list, const char *word)
{
	return !list || (word && text_list_has(list, word));
}

static bool is_plain_download(const struct part *part)
{
	struct flags flags = {
		.words = &part->words,
		.list = "-fiILsSv -mo= --fail --head --location --silent --show-error "
			"--max-time= --output= --noproxy=",
		.at = 1
	};

	for (enum flag_found found; (found = flags_next(&flags)) != FLAG_END;)
		if (found == FLAG_UNLISTED ||
		    (found == FLAG_OPERAND && !text_starts(flags.value.text, "http")))
			return false;
	return true;
}

static bool names_only_packages(const struct part *part)
{
	for (size_t i = 2; i < part->words.count; i++)
		if (strchr(part_word(part, i), '.') || part_has_option(part, 'r', "requirement"))
			return false;
	return is_among(DOWNLOADS, part_word(part, 1));
}

static bool is_listed(const struct record *record, const struct part *part)
{
	const char *program = part_program(part);

	if (text_is(program, "curl"))
		return is_plain_download(part);
	if (text_list_has(PACKAGE_MANAGERS, program))
		return record->action.kind != ACTION_COMMAND && names_only_packages(part);
	if (text_is(program, "git") && part_has_option(part, 'F', "file"))
		return false;
	for (size_t i = 0; i < COUNT_OF(repeatable); i++)
		if (text_list_has(repeatable[i].program, program) &&
		    is_among(repeatable[i].subcommands, part_word(part, 1)) &&
		    is_among(repeatable[i].verbs, part_word(part, 2)))
			return true;
	return false;
}

/* With that, even `cat notes` copies a file. */
static bool writes_a_file(const struct script *script)
{
	for (const struct part *part = script->parts; part; part = part->next)
		for (const struct redirect *each = part->redirects; each; each = each->next)
			if (each->writes && !text_is(each->path.text, "/dev/null"))
				return true;
	return false;
}

static bool part_repeats(struct hearing *hearing, const struct part *part, bool may_read)
{
	if (destructive_match(hearing->policy->destructive, part, part->words.count) ||
	    workspace_code_in_git(part) || workspace_code_in_assignments(&hearing->workspace, part))
		return false;
	for (size_t i = 0; i < part->words.count; i++)
		if (part->words.items[i].flags & WORD_UNKNOWN)
			return false;
	for (const struct redirect *each = part->redirects; each; each = each->next)
		if (!each->writes && !text_is(each->path.text, "/dev/null"))
			return false;
	if (!part->words.count)
		return true;
	if (part->file || !programs_is_system(part_word(part, 0)))
		return false;
	if (part->transparent || is_listed(hearing->record, part))
		return true;
	return may_read && !routine_objection(&hearing->workspace, part);
}

static bool is_token(const struct word *word)
{
	struct buf masked = BUF_INIT;
	bool found = !word->flags && !strpbrk(word->text, "./@") &&
		     mask_text(&masked, word->text, strlen(word->text));

	buf_release(&masked);
	return found;
}

/*
 * `./deploy`, `sh deploy.sh` or `deploy TOKEN` names no file but the script, for which the sender's
 * evidence in the key stands.
 */
static bool is_lone_script(const struct hearing *hearing)
{
	const struct part *part = hearing->script.parts;

	if (hearing->record->action.kind != ACTION_COMMAND || hearing->script.count != 1 ||
	    part->fed || part->redirects || part->assignments.count ||
	    json_array_size(json_object_get(hearing->record->evidence, "scripts")) > 1)
		return false;
	if (part->words.count == 1)
		return !programs_is_system(part_word(part, 0));
	return part->words.count == 2 && (part->file || is_token(&part->words.items[1]));
}

static bool command_repeats(struct hearing *hearing)
{
	const struct record *record = hearing->record;
	bool may_read = !writes_a_file(&hearing->script);

	if (hearing->script.error || hearing->irregular ||
	    json_object_get(record->evidence, "workspace_code"))
		return false;
	if (is_lone_script(hearing))
		return true;
	/* Behind a write that the broker holds, a hook runs inside the sandbox and sends nothing.
	 */
	if (hearing->script.doubt ||
	    (record->action.kind != ACTION_FILE && json_object_get(record->evidence, "scripts")))
		return false;
	for (const struct part *part = hearing->script.parts; part; part = part->next)
		if (!part_repeats(hearing, part, may_read))
			return false;
	return true;
}

static bool kind_repeats(const struct action *action)
{
	switch (action->kind) {
	case ACTION_COMMAND:
	case ACTION_NETWORK:
	case ACTION_PERMISSIONS:
		return true;
	case ACTION_FILE:
		return action->op == FILE_WRITE || action->op == FILE_CREATE ||
		       action->op == FILE_METADATA;
	case ACTION_TOOL:
		return text_list_has("WebFetch WebSearch webfetch websearch", action->name);
	case ACTION_PATCH:
	case ACTION_TERMINAL_INPUT:
		break;
	}
	return false;
}

bool reuse_is_possible(const struct policy *policy, const struct record *record)
{
	struct hearing hearing;
	bool possible;

	if (!kind_repeats(&record->action))
		return false;
	hearing_init(&hearing, policy, record);
	possible = command_repeats(&hearing);
	hearing_release(&hearing);
	return possible;
}
