#include "reviewer/http/token_auth.h"

#include "tests/unit/store/fixture.h"

struct caller {
	struct token_auth_request request;
	bool answered, admitted;
};

static void on_answer(void *arg, const struct token *token, const struct error *failure)
{
	struct caller *caller = arg;

	assert_null(failure);
	caller->answered = true;
	caller->admitted = token != NULL;
}

static void check(struct token_auth *access, const char *text, struct caller *caller)
{
	*caller = (struct caller){ .request = { .done = on_answer, .arg = caller } };
	token_auth_check(access, text, &caller->request);
}

static void an_answer_from_before_a_revocation_admits_nobody_who_asked_after_it(void **state)
{
	struct fixture *f = *state;
	struct token token = { .role = ROLE_AGENT, .tenant = "acme" };
	struct loop *loop = loop_new(&f->err);
	struct caller early, late;
	char text[TOKEN_TEXT_SIZE];
	struct token_auth access;

	OK(f, token_create(f->store, &token, text, &f->err));
	OK(f, store_commit(f->store, &f->err));
	OK(f, token_auth_init(&access, loop, f->location, &f->err));
	/* The loop stands still, so the store's answer is not taken until long after it was given.
	 */
	check(&access, text, &early);
	poll(NULL, 0, TOKEN_LEASE_MS);
	OK(f, store_begin(f->store, &f->err));
	OK(f, token_revoke(f->store, text, &f->err));
	OK(f, store_commit(f->store, &f->err));
	poll(NULL, 0, TOKEN_LEASE_MS + 1);
	check(&access, text, &late);
	while (!early.answered || !late.answered)
		loop_turn(loop);
	assert_false(late.admitted);
	token_auth_release(&access);
	loop_free(loop);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(an_answer_from_before_a_revocation_admits_nobody_who_asked_after_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
