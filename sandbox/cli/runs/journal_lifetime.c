#include "sandbox/cli/runs/journal_lifetime.h"

#include "policy/mask.h"
#include "sandbox/cli/undo/content.h"
#include "sandbox/supervisor/journal/journal_private.h"

/* What is added at the end is no more than what came before, and a reader takes 1 GiB. */
enum { LOG_MIN_BYTES = 1 << 20, LOG_MAX_BYTES = 480 << 20 };
/* The end of a run waits for these. */
enum { DIGESTS_MAX_FILES = 1000, DIGESTS_MAX_BYTES = 16 << 20 };

struct digests {
	struct journal *journal;
	const char *workspace;
	bool of_found; /* this round is for the files that were there before the run */
	size_t files;
	uint64_t bytes;
};

struct journal *journal_new(const char *id, const char *cwd, const json_t *description,
			    int64_t max_bytes, struct error *warning)
{
	struct journal *journal = mem_alloc(sizeof(*journal));
	struct buf text = BUF_INIT;

	journal->max_bytes = max_bytes;
	journal->epoch = 1;
	journal->unmasked = json_array();
	pthread_mutex_init(&journal->lock, NULL);
	pthread_cond_init(&journal->copied, NULL);
	jsonx_dump(&text, description);
	if (journal_log_init(&journal->log, id, warning) == 0)
		journal_log_add(&journal->log, cwd, text.data, "run %" PRId64 " %" PRId64,
				clock_wall_ms(), max_bytes);
	journal->log.room = max_bytes < 0 || max_bytes > LOG_MAX_BYTES - LOG_MIN_BYTES
				    ? LOG_MAX_BYTES
				    : max_bytes + LOG_MIN_BYTES;
	buf_release(&text);
	return journal;
}

static void noted_path_free(void *value)
{
	free(((struct noted_path *)value)->path);
	free(value);
}

void journal_free(struct journal *journal)
{
	if (!journal)
		return;
	worker_stop(&journal->settler);
	journal_log_release(&journal->log);
	map_release(&journal->paths, noted_path_free);
	map_release(&journal->files, free);
	map_release(&journal->ignored, free);
	map_release(&journal->allowed_losses, free);
	json_decref(journal->unmasked);
	pthread_cond_destroy(&journal->copied);
	pthread_mutex_destroy(&journal->lock);
	free(journal);
}

bool journal_settle(struct journal *journal)
{
	settle_all(journal);
	return journal->paths.count > 0;
}

static void add_digest(const char *path, void *value, void *arg)
{
	const struct noted_path *noted = value;
	struct digests *digests = arg;
	char digest[HASH_HEX_SIZE];

	if (noted->open || !S_ISREG(noted->after.mode) || noted->existed != digests->of_found ||
	    digests->files == DIGESTS_MAX_FILES ||
	    noted->after.size > (DIGESTS_MAX_BYTES - digests->bytes) / 4 ||
	    !path_within(path, digests->workspace) || strstr(path, ".git/objects/") ||
	    (!noted->existed && strstr(path, "/node_modules/")))
		return;
	digests->files++;
	digests->bytes += noted->after.size;
	if (content_digest(path, &noted->after, digest) == 0)
		journal_log_add(&digests->journal->log, path, digest, "digest");
}

void journal_add_digests(struct journal *journal, const char *workspace)
{
	struct digests digests = { journal, workspace, .of_found = true };

	map_each(&journal->paths, add_digest, &digests);
	digests.of_found = false;
	map_each(&journal->paths, add_digest, &digests);
}

void journal_mask_texts(struct journal *journal, char *(*mask)(void *arg, const char *text),
			void *arg)
{
	json_t *item;
	size_t i;

	json_array_foreach (journal->unmasked, i, item) {
		char *masked = mask(arg, json_string_value(json_array_get(item, 2)));

		if (masked)
			json_array_set_new(item, 2, jsonx_text(masked));
		free(masked);
	}
}

void journal_finish(struct journal *journal, int status)
{
	struct buf masked = BUF_INIT;
	json_t *item;
	size_t i;

	json_array_foreach (journal->unmasked, i, item) {
		const json_t *text = json_array_get(item, 2);

		buf_set_len(&masked, 0);
		mask_text(&masked, json_string_value(text), json_string_length(text));
		journal_log_add(&journal->log, masked.data, NULL, "%s %lld",
				json_string_value(json_array_get(item, 0)),
				json_integer_value(json_array_get(item, 1)));
	}
	buf_release(&masked);
	journal_log_add(&journal->log, NULL, NULL, "end %" PRId64 " %d %d", clock_wall_ms(), status,
			journal->log.error != 0);
}
