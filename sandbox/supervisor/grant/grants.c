#include "sandbox/supervisor/grant/grants.h"

enum { IDENTITY_SIZE = 80 };

struct grants {
	atomic_uint references;
	pthread_mutex_t lock;
	pthread_cond_t review_ended;
	struct map under_review; /* by topic */
	struct map answers;
	struct map made;
};

struct grant {
	bool allowed;
	int64_t time_ms;
};

struct grants *grants_new(void)
{
	struct grants *grants = mem_alloc(sizeof(*grants));

	atomic_init(&grants->references, 1);
	pthread_mutex_init(&grants->lock, NULL);
	pthread_cond_init(&grants->review_ended, NULL);
	return grants;
}

struct grants *grants_keep(struct grants *grants)
{
	atomic_fetch_add(&grants->references, 1);
	return grants;
}

void grants_drop(struct grants *grants)
{
	if (!grants || atomic_fetch_sub(&grants->references, 1) > 1)
		return;
	map_release(&grants->answers, free);
	map_release(&grants->made, NULL);
	map_release(&grants->under_review, NULL);
	pthread_cond_destroy(&grants->review_ended);
	pthread_mutex_destroy(&grants->lock);
	free(grants);
}

void grants_lock(struct grants *grants)
{
	pthread_mutex_lock(&grants->lock);
}

void grants_unlock(struct grants *grants)
{
	pthread_mutex_unlock(&grants->lock);
}

bool grants_begin_review(struct grants *grants, const char *topic)
{
	if (map_get(&grants->under_review, topic)) {
		pthread_cond_wait(&grants->review_ended, &grants->lock);
		return false;
	}
	map_put(&grants->under_review, topic, grants);
	grants_unlock(grants);
	return true;
}

void grants_end_review(struct grants *grants, const char *topic)
{
	grants_lock(grants);
	map_remove(&grants->under_review, topic);
	pthread_cond_broadcast(&grants->review_ended);
}

/* Takes key. */
static enum decision find(const struct grants *grants, char *key)
{
	const struct grant *answer = map_get(&grants->answers, key);

	free(key);
	if (!answer)
		return DECISION_REVIEW;
	if (answer->allowed)
		return DECISION_ALLOW;
	if (clock_steady_ms() - answer->time_ms < GRANT_REFUSAL_MS)
		return DECISION_DENY;
	return DECISION_REVIEW;
}

/* Takes key. */
static void add(struct grants *grants, char *key, bool allowed)
{
	struct grant *answer = map_get_or_add(&grants->answers, key, sizeof(*answer));

	*answer = (struct grant){ allowed, clock_steady_ms() };
	free(key);
}

static char *host_key(const char *host, int port)
{
	return mem_printf("connect %d %s", port, host);
}

static char *file_key(enum file_op op, const char *path, bool subtree)
{
	return mem_printf("%s %s %s", action_op_names[op], subtree ? "subtree" : "exact", path);
}

enum decision grants_find_host(const struct grants *grants, const char *host, int port)
{
	return find(grants, host_key(host, port));
}

void grants_add_host(struct grants *grants, const char *host, int port, bool allowed)
{
	add(grants, host_key(host, port), allowed);
}

enum decision grants_find_file(const struct grants *grants, enum file_op op, const char *path,
			       bool subtree)
{
	return find(grants, file_key(op, path, subtree));
}

void grants_add_file(struct grants *grants, enum file_op op, const char *path, bool subtree,
		     bool allowed)
{
	add(grants, file_key(op, path, subtree), allowed);
}

/* A text that tells one file from every other, even one that later reuses its number. */
static bool identify(int at, const char *name, char identity[IDENTITY_SIZE])
{
	struct statx stat;

	if (statx(at, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &stat))
		return false;
	snprintf(identity, IDENTITY_SIZE, "%x:%x:%llx:%llx.%x", stat.stx_dev_major,
		 stat.stx_dev_minor, stat.stx_ino, (unsigned long long)stat.stx_btime.tv_sec,
		 stat.stx_btime.tv_nsec);
	return true;
}

bool grants_has_made(const struct grants *grants, int at, const char *name)
{
	char identity[IDENTITY_SIZE];

	return identify(at, name, identity) && map_get(&grants->made, identity);
}

void grants_set_made(struct grants *grants, int at, const char *name, bool made)
{
	char identity[IDENTITY_SIZE];

	if (!identify(at, name, identity))
		return;
	if (made)
		map_put(&grants->made, identity, grants);
	else
		map_remove(&grants->made, identity);
}
