#include "sandbox/cli/run/run_journal.h"

#include "policy/mask.h"
#include "policy/mask/known_secrets.h"
#include "sandbox/cli/runs/expiry.h"
#include "sandbox/cli/runs/journal_lifetime.h"
#include "sandbox/cli/runs/uncommitted.h"
#include "sandbox/inspector/evidence/secret_sources.h"
#include "sandbox/plan/dotfiles.h"
#include "sandbox/supervisor/asker_client.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/terminal.h"

enum { NAMED_FILES = 5, NAME_MAX_BYTES = 120 };

/* The disk is read only for a text that may hold a secret, which few launches have. */
struct masking {
	const struct run_setup *setup;
	struct known_secrets *known;
};

static char *mask_values(void *arg, const char *text)
{
	struct masking *masking = arg;
	const struct run_setup *setup = masking->setup;

	if (text && !masking->known &&
	    (setup->config->mask_patterns.count || known_secrets_may_be_in(text)))
		masking->known = secret_sources_gather(setup->plan, setup->config, ERROR_IGNORED);
	return masking->known ? known_secrets_mask(masking->known, text) : NULL;
}

static void set_masked(json_t *object, const char *key, const char *text, struct masking *masking)
{
	char *masked = mask_values(masking, text);

	jsonx_set_text(object, key, masked ? masked : text);
	free(masked);
}

static char *mask_by_asker(void *asker, const char *text)
{
	struct message message = { .kind = ASKER_MASK };

	message_add_text(&message, text);
	char *masked = asker_client_call(asker, &message, ERROR_IGNORED) < 0
			       ? NULL
			       : message_take_copy(&message);
	message_release(&message);
	return masked;
}

void run_journal_mask(struct journal *journal, struct asker_client *asker)
{
	if (journal && asker->pid)
		journal_mask_texts(journal, mask_by_asker, asker);
}

static bool may_hold_secret(const char *text)
{
	return text && known_secrets_may_be_in(text);
}

static json_t *describe(const struct run_setup *setup, const struct run_request *request)
{
	char *command = text_shell_line(request->agent.argv);
	char *tmpdir = getenv("TMPDIR") ? realpath(getenv("TMPDIR"), NULL) : NULL;
	json_t *plain = json_object();
	struct masking masking = { setup, NULL };

	jsonx_set_text(plain, "agent", setup->agent->name);
	/* The launch meets any fault in this again. */
	if (may_hold_secret(command) || may_hold_secret(request->goal) ||
	    may_hold_secret(setup->agent->prompt))
		(void)!dotfiles_cover(setup->plan, true, ERROR_IGNORED);
	set_masked(plain, "command", command, &masking);
	set_masked(plain, "goal", request->goal, &masking);
	set_masked(plain, "prompt", setup->agent->prompt, &masking);
	known_secrets_free(masking.known);
	jsonx_set_int(plain, "keep_days", setup->config->undo.keep_days);
	if (tmpdir && tmpdir[1])
		jsonx_set_text(plain, "tmpdir", tmpdir);
	json_t *masked = mask_json(plain);
	json_decref(plain);
	free(tmpdir);
	free(command);
	return masked;
}

struct journal *run_journal_new(const struct run_setup *setup, const struct run_request *request,
				const char *id)
{
	const struct config *config = setup->config;
	struct error warning = { 0 };

	if (request->source->trial)
		return NULL;
	json_t *description = describe(setup, request);
	struct journal *journal =
		journal_new(id, setup->cwd, description,
			    config->undo.enabled ? config->undo.max_bytes : -1, &warning);
	if (warning.text[0] && config->undo.enabled)
		terminal_say(NULL, "nothing in this run can be undone: %s", warning.text);
	json_decref(description);
	return journal;
}

void run_journal_describe(struct journal *journal, const struct run_setup *setup,
			  struct inspector_client *inspector)
{
	const bool keeps = journal && setup->plan->trap_changes;
	char *log = keeps ? mem_printf("%s.log", journal_get_log(journal)->path) : NULL;

	message_add_text(&inspector->setup, log);
	message_add_text(&inspector->setup,
			 !setup->config->undo.enabled ? "undo is switched off"
			 : keeps                      ? "the run's journal cannot be written"
				 : "this run has no seccomp listener, so it keeps nothing");
	if (keeps)
		journal_set_inspector(journal, inspector);
	free(log);
}

/* A new temporary file, or an index that git has only refreshed, is nobody's loss. */
static bool is_worth_a_line(const struct run_summary *summary)
{
	for (size_t i = 0; i < summary->changes.count; i++) {
		const struct path_change *change = &summary->changes.items[i];

		if (!(change->kind == CHANGE_MADE &&
		      run_summary_place(summary, change->path) == PLACE_TEMPORARY) &&
		    !(change->kind == CHANGE_MODIFIED && text_ends(change->path, "/.git/index")))
			return true;
	}
	return false;
}

static void add_counts(struct buf *line, const struct run_summary *summary)
{
	const size_t own = summary->own_files, others = summary->other_files;
	const size_t count = own ? own : others ? others : summary->changes.count;

	buf_printf(line, "%zu %s%s changed", count, own || others ? "file" : "folder",
		   count == 1 ? "" : "s");
	if (own && others)
		buf_printf(line, ", and %zu", others);
	if (others)
		buf_add_text(line, " in .git and temporary folders");
}

static void add_names(struct buf *line, const struct run_summary *summary,
		      const struct strlist *paths)
{
	for (size_t i = 0; i < paths->count && i < NAMED_FILES; i++) {
		char name[NAME_MAX_BYTES];

		mask_copy(name, sizeof(name), run_summary_shorten(summary, paths->items[i]));
		buf_printf(line, "%s%s%s", i ? ", " : "", name,
			   strlen(name) + 4 >= sizeof(name) ? "..." : "");
	}
}

static void add_uncommitted(struct buf *line, const struct run_summary *summary,
			    const struct plan *plan)
{
	struct uncommitted found;

	uncommitted_find(&found, summary, plan, NAMED_FILES);
	if (found.paths.count)
		buf_add_text(line, "; deleted uncommitted work: ");
	add_names(line, summary, &found.paths);
	if (found.paths.count > NAMED_FILES && found.is_partial)
		buf_add_text(line, " and more");
	else if (found.paths.count > NAMED_FILES)
		buf_printf(line, " and %zu more", found.paths.count - NAMED_FILES);
	else if (found.is_partial)
		buf_add_text(line, "; not every deleted file could be checked against git");
	strlist_release(&found.paths);
}

static void add_losses(struct buf *line, const struct run_summary *summary)
{
	struct strlist lost = STRLIST_INIT;

	for (size_t i = 0; i < summary->changes.count; i++)
		if (summary->changes.items[i].lost)
			strlist_add(&lost, summary->changes.items[i].path);
	strlist_add_all(&lost, summary->run->unnamed.items);
	if (lost.count)
		buf_add_text(line, "; could not be kept: ");
	add_names(line, summary, &lost);
	if (lost.count > NAMED_FILES)
		buf_printf(line, " and %zu more", lost.count - NAMED_FILES);
	if (summary->run->has_gaps)
		buf_add_text(line, "; the journal is incomplete");
	strlist_release(&lost);
}

static void say_what_changed(const struct past_run *run, struct masking *masking)
{
	struct run_summary summary;
	struct buf line = BUF_INIT;
	char *masked = NULL;

	run_summary_init(&summary, run);
	if (is_worth_a_line(&summary)) {
		add_counts(&line, &summary);
		add_uncommitted(&line, &summary, masking->setup->plan);
		add_losses(&line, &summary);
		masked = mask_values(masking, line.data);
		terminal_say(NULL, "%s; to undo: approvd undo %.*s", masked ? masked : line.data,
			     RUN_SHORT_ID_DIGITS, run->id);
	} else if (run->has_gaps) {
		add_losses(&line, &summary);
		masked = mask_values(masking, line.data);
		terminal_say(NULL, "what the run changed is not known%s",
			     masked ? masked : line.data);
	}
	free(masked);
	buf_release(&line);
	run_summary_release(&summary);
}

/* A content that several notes share counts for each, which at worst brings expiry forward. */
static uint64_t count_bytes(const struct past_run *run)
{
	uint64_t bytes = run->log.len;

	for (const struct path_note *note = run->notes; note < run->notes + run->note_count; note++)
		if (note->kind == NOTE_BEFORE && note->content && note->content->kind == NOTE_KEPT)
			bytes += note->state.size;
	return bytes;
}

/* Returns how much the journal holds. */
static uint64_t sum_up(const char *path, struct masking *masking)
{
	struct error err;
	struct past_run *run = past_run_new(path, &err);
	uint64_t bytes = 0;

	if (run && past_run_read(run, &err) == 0) {
		say_what_changed(run, masking);
		bytes = count_bytes(run);
	} else {
		terminal_say(NULL, "cannot say what the run changed: %s", err.text);
	}
	past_run_free(run);
	return bytes;
}

void run_journal_end(struct journal *journal, const struct run_setup *setup, int status)
{
	if (!journal)
		return;
	const struct journal_log *log = journal_get_log(journal);
	const bool has_changes = (journal_settle(journal) || log->error) && log->fd >= 0;
	journal_add_digests(journal, setup->cwd);
	struct masking masking = { setup, NULL };
	journal_mask_texts(journal, mask_values, &masking);
	journal_finish(journal, status);
	expiry_check(setup->config, log->path, has_changes ? sum_up(log->path, &masking) : 0);
	known_secrets_free(masking.known);
	journal_free(journal);
}
