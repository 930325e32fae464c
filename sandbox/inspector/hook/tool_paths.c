#include "sandbox/inspector/hook/tool_call.h"

#include "policy/action.h"
#include "policy/base/real_path.h"
#include "policy/shell/script.h"
#include "sandbox/inspector/evidence/repository.h"

/* Whether text starts with what JavaScript or Rust would trim. */
static bool starts_blank(const char *text)
{
	static const uint32_t blanks[][2] = {
		{ 0x01, 0x20 },     { 0x85, 0x85 },     { 0xa0, 0xa0 },
		{ 0x1680, 0x1680 }, { 0x2000, 0x200a }, { 0x2028, 0x202f },
		{ 0x205f, 0x205f }, { 0x3000, 0x3000 }, { 0xfeff, 0xfeff },
	};
	uint32_t point = 0;

	if (!*text || !text_decode(text, strnlen(text, 4), &point))
		return false;
	for (size_t i = 0; i < COUNT_OF(blanks); i++)
		if (point >= blanks[i][0] && point <= blanks[i][1])
			return true;
	return false;
}

/* A line's end in a name would start another line of the patch that shows the edit. */
static bool is_plain(const char *name)
{
	size_t len = strlen(name);

	return len && !strchr("~@", name[0]) && !strpbrk(name, "\r\n") && !starts_blank(name) &&
	       !starts_blank(name + text_cut(name, len, len - 1));
}

/* Some agents drop a ".." and the part before it, where the kernel would first follow a link. */
static bool add(struct strlist *paths, const char *cwd, const char *name)
{
	char *given = name[0] == '/' ? mem_strdup(name) : mem_printf("%s/%s", cwd, name);
	char *shortened = path_resolve(cwd, name), *by_text = real_path_of(NULL, shortened);

	strlist_take(paths, real_path_of(NULL, given));
	bool sure = is_plain(name) && text_is(by_text, paths->items[paths->count - 1]);
	free(given);
	free(shortened);
	free(by_text);
	return sure;
}

/* The agents also accept headers with other spacing, which the rules would not see. */
static bool has_loose_header(const char *patch)
{
	static const char *const marks[] = { "*** Add File:", "*** Update File:",
					     "*** Delete File:", "*** Move to:" };

	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		for (const char *at = patch; (at = strstr(at, marks[i])); at++) {
			const char *line = at, *name = at + strlen(marks[i]);

			while (line > patch && line[-1] != '\n')
				line--;
			if (line == at ? *name != ' ' || name[strcspn(name, "\t\n")] == '\t'
				       : starts_blank(line))
				return true;
			at += strcspn(at, "\n") - 1;
		}
	}
	return false;
}

bool tool_paths_find(struct strlist *paths, enum tool_class class, const char *cwd,
		     const char *text)
{
	struct strlist names = STRLIST_INIT;
	bool sure = class != TOOL_PATCH || !has_loose_header(text);

	if (class == TOOL_PATCH)
		action_add_patch_paths(text, &names);
	else if (class == TOOL_EDIT || class == TOOL_READ)
		strlist_add(&names, text);
	for (size_t i = 0; i < names.count; i++)
		sure &= add(paths, cwd, names.items[i]);
	strlist_release(&names);
	return sure;
}

static void add_removed(const struct part *part, json_t *actions)
{
	bool recursive =
		part_has_option(part, 'r', "recursive") || part_has_option(part, 'R', NULL);
	char *home = path_home();

	for (size_t i = 1; i < part->words.count; i++) {
		const struct word *word = &part->words.items[i];
		char *path = NULL;

		if (word->flags == WORD_HOME && text_starts(word->text, "~/"))
			path = path_expand(NULL, word->text);
		else if (word->text[0] != '-' && !(word->flags & WORD_GLOB))
			path = part_path(part, word);
		if (path && word->text[0] && !path_within(home, path))
			json_array_append_new(actions,
					      json_pack("{sssssoss}", "kind", "file", "op",
							"delete", "path", jsonx_text(path), "scope",
							recursive ? "subtree" : "exact"));
		free(path);
	}
	free(home);
}

static void add_repository(const struct evidence_view *view, const struct script *script,
			   const struct part *part, json_t *actions)
{
	const struct repository *repository =
		git_command_repository(view, script, part, part->cwd, REPOSITORY_PLACE);

	if (repository->common_dir && !repository->unknown)
		json_array_append_new(
			actions, json_pack("{sssssoss}", "kind", "file", "op", "write", "path",
					   jsonx_text(repository->common_dir), "scope", "subtree"));
}

void tool_paths_add_named(const struct script *script, const struct evidence_view *view,
			  json_t *actions)
{
	bool only_git = true;

	for (const struct part *part = script->parts; part; part = part->next)
		only_git &= part->transparent || text_is(part_program(part), "git") ||
			    text_is(part_program(part), "cd");
	for (const struct part *part = script->parts; part; part = part->next) {
		if (part->dormant || part->cwd_unsure || part->transparent)
			continue;
		if (text_is(part_program(part), "rm"))
			add_removed(part, actions);
		else if (only_git && git_command_is(part))
			add_repository(view, script, part, actions);
	}
}
