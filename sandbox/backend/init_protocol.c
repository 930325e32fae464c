/* What passes between the launcher and init: the setup, and the messages on their channel. */
#include "policy/base/message.h"
#include "sandbox/backend/init.h"
#include "sandbox/plan/entries.h"

/* A file on stdin lies on the host's own mount, where its mode and content could be changed. */
static void check_stdin(struct init_setup *setup, const struct plan *plan, int fd)
{
	char link[32], *path;
	struct stat status;

	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink == 0 ||
	    (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
		return;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	path = path_read_link(link);
	if (path && plan_access(plan, path) != PLAN_WRITE)
		strlist_add(&setup->lists[SETUP_STDIN], path);
	free(path);
}

void init_setup_init(struct init_setup *setup, const struct plan *plan,
		     const struct kernel_features *kernel, const struct launch *launch,
		     const char *control_name)
{
	memset(setup, 0, sizeof(*setup));
	setup->confined = plan->confined;
	setup->escalated = plan->escalated;
	setup->own_pids = !plan->inherit_pids;
	setup->own_network = plan->network == PLAN_NETWORK_PROXY;
	setup->listener = plan->trap_writes || plan->trap_reads || plan->trap_connect ||
			  plan->trap_execs || plan->trap_controls;
	setup->landlock_abi = kernel->landlock_abi;
	setup->session = launch->session;
	setup->ignored_signals = launch->ignored_signals;
	setup->port_count = plan->allow_ports.count;

	strlist_add_all(&setup->lists[SETUP_ARGV], launch->argv);
	command_env_build(&setup->lists[SETUP_ENV], plan, launch->env, control_name);
	strlist_add(&setup->lists[SETUP_PROGRAM],
		    launch->program ? launch->program : launch->argv[0]);
	strlist_add(&setup->lists[SETUP_CWD], plan->cwd);
	if (control_name[0])
		strlist_add(&setup->lists[SETUP_CONTROL], control_name);
	strlist_add_all(&setup->lists[SETUP_SOCKETS], plan->unix_sockets.items);
	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].access == PLAN_WRITE && plan->entries[i].type != 0)
			strlist_add(&setup->lists[SETUP_WRITABLE], plan->entries[i].path);
	if (plan->confined && !plan->escalated)
		check_stdin(setup, plan, launch->stdio[0]);
}

void init_setup_release(struct init_setup *setup)
{
	for (size_t i = 0; i < SETUP_LIST_COUNT; i++)
		strlist_release(&setup->lists[i]);
	mount_list_release(&setup->mounts);
}

int init_setup_send(const struct init_setup *setup, int socket, struct error *err)
{
	struct message message = { .kind = 1, .fds = { setup->channel }, .fd_count = 1 };

	message_add_int(&message, setup->confined);
	message_add_int(&message, setup->escalated);
	message_add_int(&message, setup->own_pids);
	message_add_int(&message, setup->own_network);
	message_add_int(&message, setup->listener);
	message_add_int(&message, setup->landlock_abi);
	message_add_int(&message, setup->session);
	message_add_int(&message, (int64_t)setup->ignored_signals);
	message_add_int(&message, (int64_t)setup->port_count);
	for (size_t i = 0; i < SETUP_LIST_COUNT; i++)
		message_add_texts(&message, setup->lists[i].items);
	mount_list_pack(&setup->mounts, &message);
	int rc = message_send(socket, &message, err);
	message_release(&message);
	return rc;
}

static bool is_usable(const struct init_setup *setup)
{
	const struct strlist *lists = setup->lists;

	return lists[SETUP_ARGV].count && lists[SETUP_PROGRAM].count && lists[SETUP_CWD].count &&
	       (!lists[SETUP_CONTROL].count ||
		strlen(lists[SETUP_CONTROL].items[0]) < CONTROL_NAME_SIZE) &&
	       (setup->mounts.count || !setup->confined);
}

int init_setup_receive(struct init_setup *setup, struct error *err)
{
	struct message message = { 0 };

	if (message_receive(STDIN_FILENO, &message, err) < 0)
		return error_wrap(err, "the sandbox's setup");
	memset(setup, 0, sizeof(*setup));
	setup->confined = message_take_flag(&message);
	setup->escalated = message_take_flag(&message);
	setup->own_pids = message_take_flag(&message);
	setup->own_network = message_take_flag(&message);
	setup->listener = message_take_flag(&message);
	setup->landlock_abi = (int)message_take_int(&message, 0, INT_MAX);
	setup->session = (enum sandbox_session)message_take_int(&message, 0, SESSION_TERMINAL);
	setup->ignored_signals = (uint64_t)message_take_int(&message, INT64_MIN, INT64_MAX);
	setup->port_count = (size_t)message_take_int(&message, 0, PLAN_MAX_PORTS);
	for (size_t i = 0; i < SETUP_LIST_COUNT; i++)
		message_take_texts(&message, &setup->lists[i]);
	mount_list_unpack(&setup->mounts, &message);
	message.malformed |= message.fd_count != 1 || !is_usable(setup);
	if (message_check(&message, err) < 0) {
		init_setup_release(setup);
		message_release(&message);
		return -1;
	}
	init_keep_only(message.fds[0]);
	setup->channel = INIT_CHANNEL;
	return 0;
}

enum { HEAD_SIZE = offsetof(struct channel_message, payload) };

int channel_open(int ends[2])
{
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));
	return 0;
}

int channel_send(int channel, const struct channel_message *message)
{
	struct iovec parts[] = { { (void *)message, HEAD_SIZE },
				 { message->payload, message->payload_len } };
	struct packet packet = { parts, COUNT_OF(parts), (int *)message->fds, message->fd_count,
				 0 };

	return packet_send(channel, &packet) < 0 ? -1 : 0;
}

int channel_tell(int channel, enum channel_kind kind, int first, int second)
{
	return channel_send(channel,
			    &(struct channel_message){ kind, .values = { first, second } });
}

enum channel_kind channel_receive(int channel, struct channel_message *message)
{
	struct iovec parts[] = { { message, HEAD_SIZE },
				 { message->payload, message->payload_len } };
	struct packet packet = { parts, COUNT_OF(parts), message->fds, 0, 0 };
	ssize_t len;

	/* A peer that left with a message unread shows as a reset, ahead of what it had sent. */
	do
		len = packet_receive(channel, &packet, 0);
	while (len < 0 && errno == ECONNRESET);
	message->fd_count = packet.fd_count;
	if (len < HEAD_SIZE)
		return message->kind = CHANNEL_NONE;
	message->payload_len = (size_t)len - HEAD_SIZE;
	message->sender = packet.sender;
	return message->kind;
}
