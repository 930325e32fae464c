#include "sandbox/supervisor/grant/grants.h"

enum { IDENTITY_SIZE = 80 };

/* Of one command. */
struct grant_table {
	atomic_uint references;
	pthread_mutex_t lock;
	pthread_cond_t review_ended;
	struct map under_review; /* by topic */
	struct map answers;
	struct map made;    /* a file's identity -> the grants under which it was made */
	struct map holders; /* by name */
	struct grants *common;
};

struct grants {
	struct grant_table *table;
	size_t holder; /* 0 for what all of the command shares */
	bool keeps_made;
};

struct grant {
	bool allowed;
	int64_t time_ms;
};

struct grants *grants_new(void)
{
	struct grant_table *table = mem_alloc(sizeof(*table));
	struct grants *grants = map_get_or_add(&table->holders, "", sizeof(*grants));

	atomic_init(&table->references, 1);
	pthread_mutex_init(&table->lock, NULL);
	pthread_cond_init(&table->review_ended, NULL);
	grants->table = table;
	return table->common = grants;
}

struct grants *grants_for(struct grants *command, const char *holder, bool keeps_made, bool *is_new)
{
	struct grant_table *table = command->table;
	struct grants *grants = map_get_or_add(&table->holders, holder, sizeof(*grants));

	*is_new = !grants->table;
	if (*is_new)
		*grants = (struct grants){ table, table->holders.count, keeps_made };
	atomic_fetch_add(&table->references, 1);
	return grants;
}

void grants_drop(struct grants *grants)
{
	struct grant_table *table = grants ? grants->table : NULL;

	if (!table || atomic_fetch_sub(&table->references, 1) > 1)
		return;
	map_release(&table->answers, free);
	map_release(&table->made, NULL);
	map_release(&table->under_review, NULL);
	map_release(&table->holders, free);
	pthread_cond_destroy(&table->review_ended);
	pthread_mutex_destroy(&table->lock);
	free(table);
}

void grants_lock(struct grants *grants)
{
	pthread_mutex_lock(&grants->table->lock);
}

void grants_unlock(struct grants *grants)
{
	pthread_mutex_unlock(&grants->table->lock);
}

/* Takes key. */
static enum decision find(const struct grants *grants, char *key)
{
	const struct grant *answer = map_get(&grants->table->answers, key);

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
	struct grant *answer = map_get_or_add(&grants->table->answers, key, sizeof(*answer));

	*answer = (struct grant){ allowed, clock_steady_ms() };
	free(key);
}

static char *host_key(size_t holder, const char *host, int port)
{
	return mem_printf("%zu connect %d %s", holder, port, host);
}

static char *file_key(size_t holder, enum file_op op, const char *path, bool subtree)
{
	return mem_printf("%zu %s %s %s", holder, action_op_names[op],
			  subtree ? "subtree" : "exact", path);
}

/* Takes key. */
static enum decision review_once(struct grants *grants, char *key, struct grant_review *review)
{
	struct grant_table *table = grants->table;
	enum decision decision = find(grants, mem_strdup(key));

	if (decision == DECISION_REVIEW && map_get(&table->under_review, review->topic)) {
		pthread_cond_wait(&table->review_ended, &table->lock);
	} else if (decision == DECISION_REVIEW) {
		map_put(&table->under_review, review->topic, grants);
		grants_unlock(grants);
		review->asked = true;
		decision = review->ask(review->arg) ? DECISION_ALLOW : DECISION_DENY;
		grants_lock(grants);
		map_remove(&table->under_review, review->topic);
		pthread_cond_broadcast(&table->review_ended);
		if (decision == DECISION_ALLOW || !review->caller ||
		    poll(&(struct pollfd){ *review->caller, POLLRDHUP, 0 }, 1, 0) <= 0)
			add(grants, mem_strdup(key), decision == DECISION_ALLOW);
	}
	free(key);
	return decision;
}

/* Takes key. */
static bool settle(struct grants *grants, char *key, struct grant_review *review)
{
	enum decision decision = DECISION_REVIEW;

	grants_lock(grants);
	while (decision == DECISION_REVIEW)
		decision = review_once(grants, mem_strdup(key), review);
	grants_unlock(grants);
	free(key);
	return decision == DECISION_ALLOW;
}

#define NAMED_KEY "%zu named %s"

bool grants_settle(struct grants *grants, const char *name, struct grant_review *review)
{
	return settle(grants, mem_printf(NAMED_KEY, grants->holder, name), review);
}

void grants_add_named(struct grants *grants, const char *name)
{
	add(grants, mem_printf(NAMED_KEY, grants->holder, name), true);
}

bool grants_settle_host(struct grants *grants, const char *host, int port,
			struct grant_review *review)
{
	return settle(grants, host_key(grants->holder, host, port), review);
}

enum decision grants_review_file(struct grants *grants, enum file_op op, const char *path,
				 bool subtree, struct grant_review *review)
{
	return review_once(grants, file_key(grants->holder, op, path, subtree), review);
}

void grants_add_host(struct grants *grants, const char *host, int port, bool allowed)
{
	add(grants, host_key(grants->holder, host, port), allowed);
}

enum decision grants_find_file(const struct grants *grants, enum file_op op, const char *path,
			       bool subtree)
{
	if (op == FILE_CREATE && subtree &&
	    find(grants, file_key(0, op, path, subtree)) == DECISION_ALLOW)
		return DECISION_ALLOW;
	return find(grants, file_key(grants->holder, op, path, subtree));
}

void grants_add_file(struct grants *grants, enum file_op op, const char *path, bool subtree,
		     bool allowed)
{
	add(grants, file_key(grants->holder, op, path, subtree), allowed);
}

struct grants *grants_common(const struct grants *grants)
{
	return grants->table->common;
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
	const struct grants *maker =
		identify(at, name, identity) ? map_get(&grants->table->made, identity) : NULL;

	return maker && (maker == grants || !maker->keeps_made);
}

void grants_set_made(struct grants *grants, int at, const char *name, bool made)
{
	char identity[IDENTITY_SIZE];

	if (!identify(at, name, identity))
		return;
	if (made)
		map_put(&grants->table->made, identity, grants);
	else
		map_remove(&grants->table->made, identity);
}
