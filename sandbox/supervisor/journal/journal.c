#include "sandbox/backend/sandbox.h"
#include "sandbox/supervisor/journal/journal_private.h"

/* What is added at the end is no more than what came before, and a reader takes 1 GiB. */
enum { LOG_MIN_BYTES = 1 << 20, LOG_MAX_BYTES = 480 << 20 };
enum { TEXT_MAX_BYTES = 4096, UNMASKED_MAX_BYTES = 16 << 20 };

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

void journal_finish(struct journal *journal, int status,
		    bool (*mask)(struct buf *out, const char *text, size_t len))
{
	struct buf masked = BUF_INIT;
	json_t *item;
	size_t i;

	settle_all(journal);
	json_array_foreach (journal->unmasked, i, item) {
		const json_t *text = json_array_get(item, 2);

		buf_set_len(&masked, 0);
		mask(&masked, json_string_value(text), json_string_length(text));
		journal_log_add(&journal->log, masked.data, NULL, "%s %lld",
				json_string_value(json_array_get(item, 0)),
				json_integer_value(json_array_get(item, 1)));
	}
	buf_release(&masked);
	journal_log_add(&journal->log, NULL, NULL, "end %" PRId64 " %d %d", clock_wall_ms(), status,
			journal->log.error != 0);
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

void journal_arm_launch(const struct journal *journal, struct launch *launch)
{
	static const char record[] = "stopped\0\0\0\n";

	if (!journal || journal->log.fd < 0)
		return;
	launch->last_words = record;
	launch->last_words_len = sizeof(record) - 1;
	launch->last_words_fd = journal->log.fd;
}

void journal_set_inspector(struct journal *journal, struct inspector_client *inspector)
{
	journal->inspector = inspector;
}

const struct journal_log *journal_get_log(const struct journal *journal)
{
	return &journal->log;
}

bool journal_has_changes(struct journal *journal)
{
	pthread_mutex_lock(&journal->lock);
	bool any = journal->paths.count > 0;
	pthread_mutex_unlock(&journal->lock);
	return any;
}

/* Half of a secret would not be recognised, so a long text ends after a whole word. */
static void add_unmasked(struct journal *journal, const char *kind, size_t step, const char *text)
{
	size_t len = strnlen(text, TEXT_MAX_BYTES);

	while (len > 0 && text[len] && text[len] != ' ')
		len--;
	journal->unmasked_bytes += len + TEXT_MAX_BYTES / 16;
	if (len && journal->unmasked_bytes <= UNMASKED_MAX_BYTES)
		json_array_append_new(journal->unmasked, json_pack("[sIo]", kind, (json_int_t)step,
								   jsonx_bytes(text, len)));
}

void journal_add_step(struct journal *journal, _Atomic size_t *number, const char *label,
		      const char *unmasked)
{
	pthread_mutex_lock(&journal->lock);
	if (!*number) {
		*number = journal->epoch++;
		journal_log_add(&journal->log, label, NULL, "step %zu %" PRId64, (size_t)*number,
				clock_wall_ms());
		add_unmasked(journal, "label", *number, unmasked ? unmasked : "");
	}
	pthread_mutex_unlock(&journal->lock);
}

bool journal_is_latest_step(struct journal *journal, size_t number)
{
	pthread_mutex_lock(&journal->lock);
	const bool is_latest = number + 1 == journal->epoch;
	pthread_mutex_unlock(&journal->lock);
	return is_latest;
}

void journal_add_prompt(struct journal *journal, const char *unmasked)
{
	pthread_mutex_lock(&journal->lock);
	add_unmasked(journal, "prompt", journal->epoch, unmasked);
	pthread_mutex_unlock(&journal->lock);
}

void journal_add_note(struct journal *journal, const char *kind, size_t step, const char *object)
{
	pthread_mutex_lock(&journal->lock);
	journal_log_add(&journal->log, object, NULL, "%s %zu", kind, step);
	pthread_mutex_unlock(&journal->lock);
}
