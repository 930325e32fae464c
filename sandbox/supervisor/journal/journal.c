#include "sandbox/backend/sandbox.h"
#include "sandbox/supervisor/journal/journal_private.h"

enum { TEXT_MAX_BYTES = 4096, UNMASKED_MAX_BYTES = 16 << 20 };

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
