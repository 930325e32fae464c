#include "sandbox/supervisor/control.h"

#include "policy/base/worker.h"
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/process.h"

enum { RETRY_MS = 10 };

struct control_slot {
	struct control *control;
	enum { SLOT_FREE, SLOT_BUSY, SLOT_DONE } state;
	int connection;
	pthread_t thread;
};

struct control {
	struct control_options options;
	struct worker worker;
	pthread_mutex_t lock; /* for the slots' states */
	struct control_slot slots[CONTROL_MAX_CONNECTIONS];
};

/* Who wrote the first byte. SO_PEERCRED would name the broker, where that does the connecting. */
static pid_t find_sender(int connection)
{
	struct packet packet = { &(struct iovec){ &(char){ 0 }, 1 }, 1, NULL, 0, 0 };

	setsockopt(connection, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));
	return packet_receive(connection, &packet, MSG_PEEK) > 0 ? packet.sender : 0;
}

static int dispatch(struct control_request *request, struct error *err)
{
	struct timeval timeout = { .tv_sec = CONTROL_TIMEOUT_S };
	struct message *message = &request->message;

	setsockopt(request->connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(request->connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	request->peer = find_sender(request->connection);
	/* With the host's network, any process on the host can find the socket. */
	if (!process_descends(request->peer, request->run->ancestor))
		return error_set(err, "the caller is not inside this run");
	if (message_receive(request->connection, message, err) < 0)
		return -1;
	while (message->fd_count > CONTROL_MAX_FDS)
		close(message->fds[--message->fd_count]);
	if (message->kind == CONTROL_ESCALATE)
		return escalation_handle(request, err);
	if (message->kind == CONTROL_HOOK && request->run->has_hook)
		return hook_service_handle(request, err);
	return error_set(err, "the supervisor knows no such request");
}

static void *serve(void *arg)
{
	struct control_slot *slot = arg;
	struct control *control = slot->control;
	struct control_request request = { .run = &control->options,
					   .connection = slot->connection };
	struct error err;
	int rc = dispatch(&request, &err);

	message_release(&request.message);
	if (rc < 0 || message_send(request.connection, &request.reply, &err) < 0)
		message_send_error(request.connection, &err);
	message_release(&request.reply);
	pthread_mutex_lock(&control->lock);
	close(slot->connection);
	slot->state = SLOT_DONE;
	pthread_mutex_unlock(&control->lock);
	return NULL;
}

/* With the lock held. False when there is no slot, descriptor or thread for the caller. */
static bool accept_caller(struct control *control)
{
	struct control_slot *slot = control->slots;

	while (slot->state == SLOT_BUSY)
		if (++slot == control->slots + COUNT_OF(control->slots))
			return false;
	if (slot->state == SLOT_DONE)
		pthread_join(slot->thread, NULL);
	*slot = (struct control_slot){ .control = control };
	slot->connection = accept4(control->options.listener, NULL, NULL, SOCK_CLOEXEC);
	if (slot->connection >= 0 && pthread_create(&slot->thread, NULL, serve, slot) == 0)
		slot->state = SLOT_BUSY;
	else
		close(slot->connection);
	return slot->state == SLOT_BUSY;
}

static void *listen_for_callers(void *arg)
{
	struct control *control = arg;

	while (worker_await(&control->worker, control->options.listener, POLLIN)) {
		pthread_mutex_lock(&control->lock);
		bool accepted = accept_caller(control);
		pthread_mutex_unlock(&control->lock);
		if (!accepted)
			poll(NULL, 0, RETRY_MS);
	}
	return NULL;
}

struct control *control_start(const struct control_options *options, struct error *err)
{
	struct control *control = mem_alloc(sizeof(*control));

	control->options = *options;
	pthread_mutex_init(&control->lock, NULL);
	if (worker_start(&control->worker, listen_for_callers, control, err) == 0)
		return control;
	control_free(control);
	return NULL;
}

void control_free(struct control *control)
{
	pthread_t threads[CONTROL_MAX_CONNECTIONS];
	size_t count = 0;

	if (!control)
		return;
	worker_stop(&control->worker);
	pthread_mutex_lock(&control->lock);
	for (size_t i = 0; i < COUNT_OF(control->slots); i++) {
		const struct control_slot *slot = &control->slots[i];

		if (slot->state == SLOT_BUSY)
			shutdown(slot->connection, SHUT_RDWR);
		if (slot->state != SLOT_FREE)
			threads[count++] = slot->thread;
	}
	pthread_mutex_unlock(&control->lock);
	while (count)
		pthread_join(threads[--count], NULL);
	pthread_mutex_destroy(&control->lock);
	free(control);
}
