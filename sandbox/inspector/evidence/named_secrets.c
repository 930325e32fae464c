/* Which secret files an action names. Any use counts, unless it is known to show no content. */
#include "policy/known/secret_files.h"
#include "policy/rules/readonly_commands.h"
#include "sandbox/inspector/evidence/disk.h"
#include "sandbox/inspector/evidence/secret_sources.h"

#include <fnmatch.h>

struct search {
	const struct evidence_view *view;
	struct strlist *found;
	const char *cwd; /* of the action */
	size_t looks;    /* at the disk, so far */
};

static bool is_within_any(const char *path, const struct strlist *folders)
{
	for (size_t i = 0; i < folders->count; i++)
		if (path_within(path, folders->items[i]))
			return true;
	return false;
}

/* Elsewhere the table's names also fit /etc/passwd, certificates, and copies with decoys. */
static bool is_secret(const struct plan *plan, const char *path)
{
	return secret_files_holds_secrets(path) &&
	       (is_within_any(path, &plan->workspace) ||
		text_list_matches(".env .env.* *.env", path_name(path)));
}

static bool is_login(const struct plan *plan, const char *real)
{
	bool is_it = false;

	for (size_t i = 0; i < plan->logins.count && !is_it; i++) {
		char *login = disk_real_path(NULL, plan->logins.items[i]);

		is_it = path_within(real, login);
		free(login);
	}
	return is_it;
}

static void check_path(struct search *search, const char *path)
{
	const struct plan *plan = search->view->plan;
	struct stat status;

	if (search->found->count >= SECRET_SOURCES_MAX_FILES || stat(path, &status) < 0 ||
	    !S_ISREG(status.st_mode))
		return;
	char *named = path_resolve(NULL, path), *real = disk_real_path(NULL, path);
	if (((is_secret(plan, named) || is_secret(plan, real)) &&
	     plan_access(plan, named) != PLAN_CLOSED && plan_access(plan, real) != PLAN_CLOSED) ||
	    is_login(plan, real))
		strlist_add_once(search->found, real);
	free(named);
	free(real);
}

void named_secrets_match(struct strlist *paths, const char *pattern, const char *folder,
			 const struct evidence_view *view)
{
	struct search search = { .view = view, .found = paths };
	struct strlist files = STRLIST_INIT;

	if (*pattern != '!' && secret_files_match_pattern(pattern))
		secret_sources_find_files(&files, view->plan, true);
	for (size_t i = 0; i < files.count; i++)
		if ((!folder || path_within(files.items[i], folder)) &&
		    fnmatch(path_name(pattern), path_name(files.items[i]), FNM_PERIOD) == 0)
			check_path(&search, files.items[i]);
	strlist_release(&files);
}

/* Past the limit only the words that look like a secret's name are followed. */
static void check_name(struct search *search, const char *cwd, struct word word)
{
	struct strlist paths = STRLIST_INIT;

	word.flags &= ~(unsigned)WORD_UNKNOWN;
	if (!*word.text || strlen(word.text) >= PATH_MAX ||
	    (search->looks >= DISK_MAX_ENTRIES && !secret_files_match_path(word.text)))
		return;
	disk_expand(NULL, cwd, &word, &paths);
	for (size_t i = 0; i < paths.count; i++)
		if (search->looks++ < DISK_MAX_ENTRIES || secret_files_match_path(paths.items[i]))
			check_path(search, paths.items[i]);
	strlist_release(&paths);
}

/* A name may follow an option, or a mark as in @.env and HEAD:.env. */
static void check_word(struct search *search, const struct part *part, const struct word *word)
{
	const char *text = word->text, *last = text + strlen(text);

	while (last > text && !strchr("=@:<", last[-1]))
		last--;
	if (last == text && *text == '-' && isalpha((unsigned char)text[1]))
		last += 2;
	if (text_list_matches("--exclude* --ignore*", text))
		return;
	const char *folders[] = { part->cwd, !part->cwd || part->cwd_unsure ? search->cwd : NULL };
	for (size_t i = 0; i < COUNT_OF(folders) && (!i || folders[i]); i++) {
		check_name(search, folders[i], *word);
		if (last != text)
			check_name(search, folders[i], (struct word){ last, 0 });
	}
}

static bool has_name_of_login(const struct plan *plan, const char *path)
{
	for (size_t i = 0; i < plan->logins.count; i++)
		if (text_is(path_name(plan->logins.items[i]), path_name(path)))
			return true;
	return false;
}

/* For code, and for names that reach a program through a variable or a pipe. */
static void check_text(struct search *search, const struct part *part, const char *text)
{
	static const char breaks[] = " \t\r\n'\"`\\(){};,|&<>=";

	for (size_t len; *text; text += len + !len) {
		char *name = mem_strndup(text, len = strcspn(text, breaks));
		const unsigned flags = *name == '~' ? WORD_HOME : 0;

		if (len &&
		    (secret_files_match_path(name) || has_name_of_login(search->view->plan, name)))
			check_word(search, part, &(struct word){ name, flags | WORD_GLOB });
		free(name);
	}
}

static bool shows_content(const struct readonly_command *reader)
{
	return reader->operands == OPERANDS_FILES || reader->operands == OPERANDS_TREES ||
	       reader->operands == OPERANDS_SEARCHED || reader->operands == OPERANDS_GIT;
}

/* A search's pattern is no file, as in `grep .env .gitignore`. */
static void check_reader(struct search *search, const struct part *part,
			 const struct readonly_command *reader)
{
	struct flags flags = { .words = &part->words,
			       .options = reader->options,
			       .shared = reader->shared,
			       .at = 1 + (size_t)(reader->subcommands != NULL) };
	bool awaits_text = reader->traits & READONLY_TEXT_FIRST &&
			   !part_has_option(part, 'e', "regexp") &&
			   !part_has_option(part, 'f', "file");

	for (enum flag_found found; (found = flags_next(&flags)) != FLAG_END;) {
		if (found == FLAG_OPERAND && awaits_text)
			awaits_text = false;
		else if (flags.kind == OPT_INCLUDE && flags.value.text)
			named_secrets_match(search->found, flags.value.text, part->cwd,
					    search->view);
		else if (flags.value.text && flags.kind != OPT_PATTERN && flags.kind != OPT_EXCLUDE)
			check_word(search, part, &flags.value);
	}
}

static void check_words(struct search *search, const struct part *part)
{
	size_t end = part_wraps(part) && part->inner_at ? part->inner_at : part->words.count;

	/* A copy's destination is only written. */
	if (text_list_has("cp mv", part_program(part)) &&
	    !part_has_option(part, 't', "target-directory"))
		end--;
	for (size_t i = 1; i < end; i++)
		check_word(search, part, &part->words.items[i]);
}

/* Whether what the part reads may be named anywhere in the line. */
static bool reads_unseen(const struct part *part, const struct readonly_command *reader)
{
	if (reader)
		return part_has_unknown_word(part) ||
		       (part->wrapper && text_list_has("xargs find", part_program(part->wrapper)));
	return text_list_matches("python* node ruby perl php deno bun", part_program(part)) &&
	       (part->fed || part_has_argument(part, "-c -e -E -p -r -ne -pe --eval --print eval"));
}

/* Returns reads_unseen(). */
static bool check_part(struct search *search, const struct part *part)
{
	const struct readonly_command *reader =
		part->words.count ? readonly_commands_find(part) : NULL;

	for (const struct redirect *each = part->redirects; each; each = each->next)
		if (!each->writes)
			check_word(search, part, &each->path);
	if (text_is(part_program(part), "find"))
		for (size_t i = 2; (part_wraps(part) || part->diverted) && i < part->words.count;
		     i++)
			if (text_list_has("-name -iname", part_word(part, i - 1)) &&
			    (part_wraps(part) ||
			     (part->next && text_is(part_program(part->next), "xargs"))))
				named_secrets_match(search->found, part_word(part, i), part->cwd,
						    search->view);
	if (!part->words.count || (reader && !shows_content(reader)) ||
	    text_list_has("echo rm unlink touch chmod chown mkdir tee", part_program(part)) ||
	    part_is_among(part, "git", "rm update-index", NULL))
		return false;
	if (reader)
		check_reader(search, part, reader);
	else
		check_words(search, part);
	return reads_unseen(part, reader);
}

void named_secrets_find(struct strlist *paths, const struct action *action,
			const struct script *script, const struct evidence_view *view)
{
	struct search search = { view, paths, action->cwd, 0 };
	const struct part *unseen = script->error ? &(struct part){ 0 } : NULL;
	struct strlist edited = STRLIST_INIT;
	struct buf line = BUF_INIT;

	if (action->kind == ACTION_FILE && action->op == FILE_READ)
		check_path(&search, action->path);
	if (action->patch)
		action_add_patch_paths(action->patch, &edited);
	for (size_t i = 0; i < edited.count; i++)
		check_name(&search, action->cwd, (struct word){ edited.items[i], 0 });
	strlist_release(&edited);
	if (action->kind != ACTION_COMMAND)
		return;
	for (const struct part *part = script->parts; part; part = part->next)
		if (check_part(&search, part))
			unseen = part;
	if (unseen && action->argv)
		jsonx_quote_shell(&line, action->argv);
	if (unseen)
		check_text(&search, unseen, action->shell ? action->shell : buf_text(&line));
	buf_release(&line);
}
