#include "sandbox/asker/asker.h"

#include "policy/base/confine.h"
#include "policy/base/worker.h"
#include "sandbox/asker/user_input.h"
#include "sandbox/asker/user_words.h"
#include "sandbox/plan/secret_list.h"

#include <sys/prctl.h>
#include <sys/resource.h>

/* One that has a socket and a thread of its own. */
struct exchange {
	void (*serve)(struct asker *asker, struct message *request);
	struct asker *asker;
	struct message request;
};

void asker_setup_add(struct message *message, const struct asker_setup *setup)
{
	json_t *values = json_object();

	message->kind = ASKER_SETUP;
	message_add_int(message, setup->config->review.timeout_ms);
	message_add_int(message, setup->config->endpoint != NULL);
	message_add_int(message, setup->config->rules_folder != NULL);
	message_add_int(message,
			setup->asking == ASK_PERSON || setup->asking == ASK_MODEL_THEN_PERSON);
	message_add_int(message, setup->is_trial);
	message_add_text(message, setup->policy ? setup->policy : "");
	message_add_json(message, setup->common);
	message_add_text(message, setup->goal);
	message_add_texts(message, setup->argv);
	message_add_text(message, setup->prompt);
	message_add_text(message, setup->agent);
	message_add_int(message, setup->attended);
	message_add_texts(message, setup->config->mask_patterns.items);
	secret_list_add_environment(values, setup->plan);
	message_add_json(message, values);
	json_decref(values);
}

/* Comes before the asker is confined. The sandbox cannot write these files: it sees copies. */
static int take_secrets(struct asker *asker, struct message *setup, struct error *err)
{
	struct strlist patterns = STRLIST_INIT;

	message_take_texts(setup, &patterns);
	json_t *values = message_take_json(setup);
	for (const char *path; setup->taken < setup->body.len && (path = message_take_text(setup));)
		secret_list_add_file(values, path);
	if ((asker->secrets = known_secrets_new(&patterns, err)))
		known_secrets_add_all(asker->secrets, values);
	strlist_release(&patterns);
	json_decref(values);
	return asker->secrets ? 0 : -1;
}

static struct user_input *note_launch(const struct strlist *argv, const char *prompt, bool is_agent)
{
	struct user_input *user_input = user_input_new();

	for (size_t i = 1; i < argv->count; i++)
		user_input_add_argument(user_input, argv->items[i]);
	if (prompt)
		user_input_add_argument(user_input, prompt);
	if (is_agent)
		user_input_keep_all(user_input, argv->items);
	return user_input;
}

static int set_up(struct asker *asker, struct message *setup, struct error *err)
{
	struct strlist argv = STRLIST_INIT;

	if (message_receive(STDIN_FILENO, setup, err) < 0)
		return -1;
	screen_init(&asker->screen, setup->fd_count ? setup->fds[0] : -1);
	setup->fd_count = 0;
	asker->timeout_ms = message_take_int(setup, 0, INT64_MAX);
	asker->has_endpoint = message_take_flag(setup);
	asker->has_rules_folder = message_take_flag(setup);
	asker->may_need_person = message_take_flag(setup);
	asker->is_trial = message_take_flag(setup);
	const char *policy = message_take_text(setup);
	asker->common = message_take_json(setup);
	const char *goal = message_take_text(setup);
	message_take_texts(setup, &argv);
	const char *prompt = message_take_text(setup), *agent = message_take_text(setup);
	turns_init(&asker->turns, agent, message_take_flag(setup));
	if (take_secrets(asker, setup, err) < 0 || message_check(setup, err) < 0 ||
	    confine(&(struct confinement){ .terminals = true }, err) < 0)
		return -1;
	text_copy(asker->policy, sizeof(asker->policy), policy);
	backlog_init(&asker->backlog, jsonx_get_text(asker->common, "thread"), goal);
	asker->user_input = note_launch(&argv, prompt, agent);
	strlist_release(&argv);
	return 0;
}

static pid_t take_launch(struct message *request)
{
	return (pid_t)message_take_int(request, 0, INT_MAX);
}

static void begin_launch(struct asker *asker, struct message *request)
{
	const pid_t launch = take_launch(request);
	const char *agent = message_take_text(request);

	turns_add(&asker->turns, launch, agent, message_take_flag(request));
}

static int describe_turn(struct asker *asker, struct message *request, struct message *answer,
			 struct error *err)
{
	const struct turn turn = turns_find(&asker->turns, take_launch(request));
	struct buf untold = BUF_INIT;

	if (message_take_flag(request))
		turns_take_untold(&asker->turns, turn.launch, &untold);
	message_add_int(answer, !turn.interrupted);
	message_add_int(answer, turn.attended);
	message_add_text(answer, buf_text(&untold));
	buf_release(&untold);
	return message_check(request, err);
}

static void add_denial(struct asker *asker, struct message *request)
{
	char *phrase = known_secrets_mask(asker->secrets, message_take_text(request));

	pthread_mutex_lock(&asker->lock);
	refusals_add(&asker->refusals, phrase, &(struct verdict){ 0 });
	pthread_mutex_unlock(&asker->lock);
	free(phrase);
}

static int learn_secret(struct asker *asker, struct message *request, struct message *answer,
			struct error *err)
{
	(void)answer;
	message_take_text(request); /* the user */
	known_secrets_add(asker->secrets, message_take_text(request), "a credential");
	return message_check(request, err);
}

static int mask(struct asker *asker, struct message *request, struct message *answer,
		struct error *err)
{
	char *masked = known_secrets_mask(asker->secrets, message_take_text(request));

	message_add_text(answer, masked);
	free(masked);
	return message_check(request, err);
}

static int sum_up(struct asker *asker, struct message *request, struct message *answer,
		  struct error *err)
{
	const char *stopped_by = turns_find(&asker->turns, 0).stopped_by;
	struct strlist lines = STRLIST_INIT;

	if (stopped_by)
		strlist_take(&lines, mem_printf("stopped the run: %s", stopped_by));
	pthread_mutex_lock(&asker->lock);
	refusals_sum_up(&asker->refusals, message_take_flag(request), &lines);
	pthread_mutex_unlock(&asker->lock);
	message_add_int(answer, stopped_by != NULL);
	message_add_int(answer, asker->turns.stopped_in_a_row > 0);
	message_add_texts(answer, lines.items);
	strlist_release(&lines);
	return message_check(request, err);
}

static void *run_exchange(void *arg)
{
	struct exchange *exchange = arg;

	exchange->serve(exchange->asker, &exchange->request);
	message_release(&exchange->request);
	free(exchange);
	return NULL;
}

/* Takes what the request holds. With no thread to be had, its socket closes, which refuses. */
static void start_exchange(struct asker *asker, struct message *request, struct worker *threads,
			   void (*serve)(struct asker *, struct message *))
{
	struct exchange *exchange = mem_alloc(sizeof(*exchange));

	*exchange = (struct exchange){ serve, asker, *request };
	worker_count_tasks(threads);
	if (worker_start_task(threads, run_exchange, exchange, ERROR_IGNORED) == 0)
		*request = (struct message){ 0 };
	else
		free(exchange);
}

static void reply(struct asker *asker, struct message *request,
		  int (*handle)(struct asker *, struct message *, struct message *, struct error *))
{
	struct message answer = { .kind = ASKER_ANSWER };
	struct error err;

	if (handle(asker, request, &answer, &err) < 0 ||
	    message_send(STDIN_FILENO, &answer, &err) < 0)
		message_send_error(STDIN_FILENO, &err);
	message_release(&answer);
}

/* The relays are waited for, since they give terminals their modes back. Reviews are not. */
static void serve_requests(struct asker *asker, struct message *request)
{
	struct worker relays = { 0 }, reviews = { 0 };

	while (message_receive(STDIN_FILENO, request, ERROR_IGNORED) == 0) {
		if (request->kind == ASKER_PIPED)
			user_input_add_piped(asker->user_input, buf_text(&request->body),
					     request->body.len);
		else if (request->kind == ASKER_ADD_ENTRIES)
			reply(asker, request, user_words_add_entries);
		else if (request->kind == ASKER_ADD_STEP)
			reply(asker, request, user_words_add_step);
		else if (request->kind == ASKER_CLAIM_COMMAND)
			reply(asker, request, user_words_claim_command);
		else if (request->kind == ASKER_BEGIN_LAUNCH)
			begin_launch(asker, request);
		else if (request->kind == ASKER_END_LAUNCH)
			turns_remove(&asker->turns, take_launch(request));
		else if (request->kind == ASKER_TURN)
			reply(asker, request, describe_turn);
		else if (request->kind == ASKER_DENIAL)
			add_denial(asker, request);
		else if (request->kind == ASKER_SECRET)
			reply(asker, request, learn_secret);
		else if (request->kind == ASKER_MASK)
			reply(asker, request, mask);
		else if (request->kind == ASKER_SUMMARY)
			reply(asker, request, sum_up);
		else if (request->kind == ASKER_SEND_ENTRIES)
			start_exchange(asker, request, &reviews, review_serve_entries);
		else if (request->kind == ASKER_REVIEW)
			start_exchange(asker, request, &reviews, review_serve);
		else if (request->kind == ASKER_RELAY)
			start_exchange(asker, request, &relays, relay_serve);
	}
	for (size_t i = 0; i < reviews.task_count; i++)
		pthread_detach(reviews.tasks[i]);
	free(reviews.tasks);
	worker_join_tasks(&relays);
	screen_close(&asker->screen);
}

/* Each review that waits holds four. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

void asker_serve(void)
{
	struct message request = { 0 };
	struct asker asker = { .lock = PTHREAD_MUTEX_INITIALIZER };
	struct error err;

	prctl(PR_SET_NAME, "approvd-asker");
	/* Even if it is stopped when the supervisor dies, it must give the terminal back. */
	prctl(PR_SET_PDEATHSIG, SIGCONT);
	raise_descriptor_limit();
	if (set_up(&asker, &request, &err) < 0) {
		message_send_error(STDIN_FILENO, &err);
		_exit(EXIT_ERROR);
	}
	serve_requests(&asker, &request);
	_exit(0);
}
