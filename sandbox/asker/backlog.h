/* The entries of a run's thread that wait until a review needs them. Safe from any thread. */
#pragma once

struct known_secrets;
struct reviewer_client;

struct backlog {
	char *thread;
	pthread_mutex_t sending; /* keeps the entries in order; taken before lock */
	pthread_mutex_t lock;    /* for what follows */
	json_t *entries;
	_Atomic size_t bytes;
	atomic_bool has_words; /* in the sense of entry.h */
};

/* goal may be NULL. */
void backlog_init(struct backlog *backlog, const char *thread, const char *goal);
/* Takes an array of entries. */
void backlog_add(struct backlog *backlog, json_t *entries);
/* Whether they are so many that they should not wait for a review. */
bool backlog_is_full(const struct backlog *backlog);
/* Returns once all that was added is durable. On failure it is kept for the next time. */
MUST_CHECK int backlog_send(struct backlog *backlog, struct known_secrets *secrets,
			    struct reviewer_client *client, struct error *err);
