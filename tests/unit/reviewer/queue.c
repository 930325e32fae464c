#include "reviewer/engine/queue.h"

#include "tests/unit/unit.h"

struct caller {
	struct queue_ticket ticket;
	struct buf *order;
	char owner[2];
};

static void note_start(void *arg)
{
	struct caller *caller = arg;

	buf_add_text(caller->order, caller->owner);
}

/* Each letter of arrivals is one caller, owned by that letter. Gives the order of their starts. */
static void check(const char *arrivals, size_t max_waiting, size_t max_own, const char *expected)
{
	struct caller callers[32] = { 0 };
	struct buf order = BUF_INIT;
	struct queue queue;

	queue_init(&queue, 1, max_waiting);
	for (size_t i = 0; arrivals[i]; i++) {
		callers[i] = (struct caller){ { .start = note_start, .arg = &callers[i] },
					      &order,
					      { arrivals[i] } };
		if (queue_has_room(&queue, callers[i].owner, max_own))
			queue_join(&queue, &callers[i].ticket, callers[i].owner);
	}
	for (size_t i = 0; queue.active; i = (i + 1) % COUNT_OF(callers))
		if (callers[i].ticket.active)
			queue_leave(&queue, &callers[i].ticket);
	assert_string_equal(order.data, expected);
	assert_int_equal(queue.waiting, 0);
	queue_release(&queue);
	buf_release(&order);
}

static void owners_take_turns(void **state)
{
	(void)state;
	check("aaaaabbc", 100, 0, "aabcabaa");
}

static void one_owner_cannot_fill_the_line(void **state)
{
	(void)state;
	check("aaaaaaaaaaaab", 8, 0, "aabaaa");
	check("aaaab", 100, 1, "aab");
}

static void a_full_line_refuses_everyone(void **state)
{
	(void)state;
	check("abcde", 2, 0, "abc");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(owners_take_turns),
		cmocka_unit_test(one_owner_cannot_fill_the_line),
		cmocka_unit_test(a_full_line_refuses_everyone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
