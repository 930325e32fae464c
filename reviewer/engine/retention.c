#include "reviewer/engine/retention.h"

#include "policy/base/mem.h"
#include "store/audit.h"

#include <inttypes.h>

enum { BETWEEN_BATCHES_MS = 20, BETWEEN_ROUNDS_MS = 3600 * 1000 };

struct retention {
	struct loop *loop;
	struct clerk *clerk;
	char age[24];
	struct loop_timer timer;
	struct clerk_job job;
	bool busy;
	bool more;
};

static int prune_batch(void *arg, struct store *store, struct error *err)
{
	struct retention *retention = arg;
	struct audit_answer answer = { 0 };
	struct audit_query query = { 0 };
	json_t *result = NULL;
	int rc = -1;

	if (audit_query_set(&query, "until", retention->age, err) == 0 &&
	    audit_prune(store, &query, &answer, err) == 0 &&
	    (result = audit_answer_parse(&answer, err)))
		rc = 0;
	retention->more = doc_get_flag(result, "more");
	json_decref(result);
	buf_release(&answer.body);
	audit_query_release(&query);
	return rc;
}

/* A store that fails is reported by the reviews that need it; pruning just tries again later. */
static void batch_done(void *arg, const struct error *err)
{
	struct retention *retention = arg;

	retention->busy = false;
	loop_start_timer(retention->loop, &retention->timer,
			 !err && retention->more ? BETWEEN_BATCHES_MS : BETWEEN_ROUNDS_MS);
}

static void submit(void *arg)
{
	struct retention *retention = arg;

	retention->busy = true;
	clerk_submit(retention->clerk, &retention->job);
}

struct retention *retention_new(struct loop *loop, struct clerk *clerk, int64_t days)
{
	struct retention *retention = mem_alloc(sizeof(*retention));

	*retention = (struct retention){
		.loop = loop,
		.clerk = clerk,
		.timer = { .fire = submit, .arg = retention },
		.job = { .run = prune_batch, .done = batch_done, .arg = retention },
	};
	snprintf(retention->age, sizeof(retention->age), "%" PRId64 "d", days);
	if (days > 0)
		loop_start_timer(loop, &retention->timer, 0);
	return retention;
}

bool retention_busy(const struct retention *retention)
{
	return retention->busy;
}

void retention_free(struct retention *retention)
{
	if (!retention)
		return;
	loop_stop_timer(retention->loop, &retention->timer);
	free(retention);
}
