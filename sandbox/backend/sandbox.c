#include "sandbox/backend/sandbox.h"

#include "policy/config/config.h"
#include "policy/known/lifted_programs.h"
#include "sandbox/backend/backend.h"
#include "sandbox/backend/dotfile_watch.h"
#include "sandbox/plan/dotfiles.h"
#include "sandbox/plan/entries.h"

#include <linux/nsfs.h>
#include <netinet/in.h>
#include <sched.h>

enum { DESCRIPTOR_COUNT = INIT_PORTS + PLAN_MAX_PORTS };

static int *descriptor(struct sandbox *sandbox, size_t index)
{
	int *const fixed[INIT_PORTS] = {
		[INIT_ROOT] = &sandbox->root,
		[INIT_MOUNT_NAMESPACE] = &sandbox->mount_namespace,
		[INIT_LISTENER] = &sandbox->listener,
		[INIT_CONTROL] = &sandbox->control,
		[INIT_PROXY] = &sandbox->proxy,
		[INIT_STDIN] = &sandbox->state->stdin_inside,
	};

	return index < INIT_PORTS ? fixed[index] : &sandbox->ports[index - INIT_PORTS];
}

static void clear_descriptors(struct sandbox *sandbox)
{
	for (size_t i = 0; i < DESCRIPTOR_COUNT; i++)
		*descriptor(sandbox, i) = -1;
	sandbox->events = -1;
	sandbox->state->errors = -1;
	sandbox->state->child = -1;
}

/* Ends init, and closes every descriptor that came from it. */
static void end_init(struct sandbox *sandbox)
{
	const struct sandbox_private *state = sandbox->state;

	/* So that whoever reads the file next goes on where the command stopped. */
	if (state->stdin_inside >= 0) {
		lseek(state->stdin_given, lseek(state->stdin_inside, 0, SEEK_CUR), SEEK_SET);
		close(state->stdin_given);
	}
	for (size_t i = 0; i < DESCRIPTOR_COUNT; i++)
		if (*descriptor(sandbox, i) >= 0)
			close(*descriptor(sandbox, i));
	if (sandbox->events >= 0) {
		shutdown(sandbox->events, SHUT_RDWR);
		close(sandbox->events);
	}
	fd_close(state->errors);
	if (state->child > 0)
		TEMP_FAILURE_RETRY(waitpid(state->child, NULL, 0));
	clear_descriptors(sandbox);
}

/* Built while init makes its mounts. */
static int send_filter(const struct sandbox *sandbox, const struct plan *plan,
		       const struct launch *launch, enum feature *lacking, struct error *err)
{
	struct seccomp_filter filter = { .size = 0 };
	struct channel_message message = {
		.kind = CHANNEL_FILTER,
		.payload = filter.program,
		.fds = { launch->stdio[0], launch->stdio[1], launch->stdio[2], launch->terminal },
		.fd_count = launch->session == SESSION_TERMINAL ? 4 : 3,
	};

	if ((plan->confined || plan->trap_execs) &&
	    seccomp_filter_build(&filter, plan, &sandbox->state->kernel, launch->session, err) <
		    0) {
		*lacking = plan->confined ? FEATURE_COUNT : FEATURE_LISTENER;
		return -1;
	}
	message.payload_len = filter.size;
	/* An init that is already gone has left its reason to be read. */
	if (channel_send(sandbox->events, &message) < 0 && errno != EPIPE && errno != ECONNRESET)
		return error_errno(err, "cannot pass stdio to the sandbox");
	return 0;
}

static int explain_early_exit(int errors, enum feature *lacking, struct error *err)
{
	char text[512] = "";

	if (pread(errors, text, sizeof(text) - 1, 0) <= 0)
		return error_set(err, "the sandbox's first process ended before it was ready");
	text[strcspn(text, "\n")] = '\0';
	if (strstr(text, "overlay"))
		*lacking = FEATURE_OVERLAY;
	return error_set(err, "%s", text);
}

static int await_ready(struct sandbox *sandbox, enum feature *lacking, struct error *err)
{
	struct channel_message message = { .payload = err, .payload_len = sizeof(*err) };
	enum channel_kind kind = channel_receive(sandbox->events, &message);

	if (kind == CHANNEL_FAILED) {
		*lacking = (enum feature)message.values[0];
		return -1;
	}
	if (kind != CHANNEL_READY)
		return explain_early_exit(sandbox->state->errors, lacking, err);
	sandbox->init = message.sender;
	for (size_t i = 0, taken = 0; i < DESCRIPTOR_COUNT && taken < message.fd_count; i++)
		if (i >= INIT_PORTS || message.values[0] >> i & 1)
			*descriptor(sandbox, i) = message.fds[taken++];
	return 0;
}

int sandbox_listen(int fd, uint16_t port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };

	return bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? -1
									  : listen(fd, SOMAXCONN);
}

static int listen_on(int fd, uint16_t port, struct error *err)
{
	return sandbox_listen(fd, port) < 0
		       ? error_errno(err, "cannot listen on port %d inside", port)
		       : 0;
}

/* Bound here, not in init: the namespaces' owner may bind a port below 1024. */
static int open_ports(const struct sandbox *sandbox, const struct plan *plan, struct error *err)
{
	for (size_t i = 0; i < plan->allow_ports.count; i++)
		if (listen_on(sandbox->ports[i], plan->allow_ports.numbers[i], err) < 0)
			return -1;
	return sandbox->proxy < 0 || plan->lifted
		       ? 0
		       : listen_on(sandbox->proxy, COMMAND_ENV_PROXY_PORT, err);
}

static const char *terminal_name(const struct launch *launch, char *name, size_t size)
{
	for (size_t i = 0; i < COUNT_OF(launch->stdio); i++)
		if (ttyname_r(launch->stdio[i], name, size) == 0 && text_starts(name, "/dev/pts/"))
			return name;
	return NULL;
}

/* While init mounts the copies that were known, this looks at every other dotfile. */
static int check_dotfiles(struct sandbox_private *state, struct error *err)
{
	if (!state->plan->dotfiles || state->checked_dotfiles)
		return 0;
	state->checked_dotfiles = true;
	int rc = dotfiles_cover(state->plan, true, err);
	dotfile_index_save(&state->plan->dotfiles->index);
	state->plan_changed = rc > 0;
	state->checked_dotfiles = rc >= 0;
	return rc ? -1 : 0;
}

/*
 * One try. On success init is confined and waits for CHANNEL_GO. On failure nothing is left of it,
 * and *lacking is a feature to try without, or FEATURE_COUNT.
 */
static int start_init(struct sandbox *sandbox, const struct backend *backend,
		      const struct launch *launch, enum feature *lacking, struct error *err)
{
	struct sandbox_private *state = sandbox->state;
	struct plan *plan = state->plan;
	struct init_setup setup;
	char terminal[64];
	int ends[2], rc;

	*lacking = FEATURE_COUNT;
	if (channel_open(ends) < 0)
		return error_errno(err, "cannot make a channel to the sandbox");
	sandbox->events = ends[0];
	init_setup_init(&setup, plan, &state->kernel, launch, sandbox->control_name);
	setup.channel = ends[1];
	if (backend->uses_mounts)
		mount_list_init(&setup.mounts, plan,
				terminal_name(launch, terminal, sizeof(terminal)));
	rc = backend->start(state, &setup, err);
	close(ends[1]);
	if (rc == 0)
		rc = send_filter(sandbox, plan, launch, lacking, err);
	if (rc == 0 && launch->meanwhile && !state->called_meanwhile) {
		state->called_meanwhile = true;
		launch->meanwhile(launch->meanwhile_arg);
	}
	if (rc < 0 || check_dotfiles(state, err) < 0 || await_ready(sandbox, lacking, err) < 0 ||
	    open_ports(sandbox, plan, err) < 0 ||
	    (backend->finish && backend->finish(sandbox, err) < 0))
		rc = -1;
	if (state->stdin_inside >= 0)
		state->stdin_given = fcntl(launch->stdio[0], F_DUPFD_CLOEXEC, 0);
	if (rc < 0)
		end_init(sandbox);
	else
		strlist_add_all(&sandbox->env, setup.lists[SETUP_ENV].items);
	init_setup_release(&setup);
	return rc;
}

static const char advice[] =
	"Nothing was run. On Ubuntu, load the AppArmor profile that comes with approvd; in a "
	"container, use --backend external; approvd doctor says more";

/* A folder's descriptor would lead out of the sandbox's mounts. */
static int check_stdio(const struct launch *launch, struct error *err)
{
	struct stat status;

	for (size_t i = 0; i < COUNT_OF(launch->stdio); i++)
		if (fstat(launch->stdio[i], &status) == 0 && S_ISDIR(status.st_mode))
			return error_set(
				err, "descriptor %zu is a folder, which a sandbox cannot be given",
				i);
	return 0;
}

/*
 * approvd's own folders are made for good where a command could make them, so that a mount holds
 * them. With no listener, so are its missing files. What cannot be made here cannot be inside.
 */
static void make_own_paths(struct plan *plan, bool all)
{
	for (size_t i = 0; i < plan->entry_count; i++) {
		struct plan_entry *entry = &plan->entries[i];
		struct stat status;

		if (entry->origin != ORIGIN_APPROVD)
			continue;
		const bool missing = entry->guarded && entry->access == PLAN_CLOSED && !entry->type;
		if (missing && text_list_has("approvd rules", path_name(entry->path))) {
			if (all || !text_is(entry->path, CONFIG_ADMIN_FOLDER))
				(void)!path_make_folders(entry->path, ERROR_IGNORED);
		} else if (missing && all) {
			mknod(entry->path, S_IFREG | 0600, 0);
		}
		if (lstat(entry->path, &status) == 0)
			entry->type = status.st_mode & S_IFMT;
	}
}

/* Makes the layers and copies that the host lacks, and notes them in the plan. */
static void prepare_mounts(struct sandbox_private *state, struct plan *plan)
{
	if (!plan->parent)
		cache_layers_acquire(&state->cache_layers, plan);
	if (plan->network == PLAN_NETWORK_HOST)
		ssh_config_show_copies(plan);
	entries_sort(plan);
}

static int fit_to_kernel(struct plan *plan, const struct kernel_features *kernel, struct error *err)
{
	bool unguarded =
		plan->confined && !plan->escalated && kernel->lacks[FEATURE_LANDLOCK_SOCKETS];

	if (kernel->lacks[FEATURE_OVERLAY])
		cache_layers_drop(plan);
	if (kernel->lacks[FEATURE_LISTENER] && plan->wraps_agent)
		return error_set(err,
				 "%s can get its hook only as the command itself here: another "
				 "program holds the only seccomp listener",
				 plan->agent);
	if (kernel->lacks[FEATURE_LISTENER])
		plan->trap_writes = plan->trap_reads = plan->trap_execs = plan->trap_changes =
			plan->trap_controls = false;
	if (plan->confined)
		make_own_paths(plan, kernel->lacks[FEATURE_LISTENER]);
	/* With no broker to write them, the agent would lose its login. */
	for (size_t i = 0; i < plan->entry_count && !plan->trap_writes; i++)
		if (plan->entries[i].own_file)
			plan->entries[i].access = PLAN_WRITE;
	plan->trap_connect = (unguarded || plan->trap_reads) && !kernel->lacks[FEATURE_LISTENER];
	if (unguarded && !plan->trap_connect && plan->unix_sockets.count > 0)
		return error_set(
			err, "one host socket cannot be allowed alone here: that takes Linux "
			     "7.1, or a seccomp listener, and another program holds the only one");
	return 0;
}

/* A path can go before it is mounted over, as when the user switches branches. */
static bool forget_vanished(struct plan *plan)
{
	bool any = false;

	for (size_t i = 0; i < plan->entry_count; i++) {
		struct plan_entry *entry = &plan->entries[i];
		struct stat status;

		if ((entry->access <= PLAN_PROTECTED || entry->dotfile) && entry->type != 0 &&
		    lstat(entry->path, &status) < 0 && errno == ENOENT) {
			entry->type = 0;
			any = true;
		}
	}
	return any;
}

static int start_with(struct sandbox *sandbox, const struct backend *backend,
		      const struct launch *launch, struct error *err)
{
	struct sandbox_private *state = sandbox->state;
	enum feature lacking;

	while (fit_to_kernel(state->plan, &state->kernel, err) == 0) {
		state->plan_changed = false;
		if (start_init(sandbox, backend, launch, &lacking, err) == 0)
			return 0;
		cache_layers_reset(&state->cache_layers);
		if (state->plan_changed || forget_vanished(state->plan))
			continue;
		if (lacking >= FEATURE_COUNT || state->kernel.lacks[lacking])
			break;
		state->kernel.lacks[lacking] = true;
	}
	return error_wrap(err, "%s", backend->name);
}

/* The run goes on beside a lifted program, so no check of what it can write would stay true. */
static int distrust_writable(const struct sandbox *sandbox, struct error *err)
{
	const struct plan *plan = sandbox->state->plan;
	const char *action = plan->lifted->follows_links ? "no-exec" : "no-exec-or-links";

	for (const struct plan_entry *entry = plan->entries;
	     entry < plan->entries + plan->entry_count; entry++)
		if (entry->type == S_IFDIR && entry->access == PLAN_WRITE &&
		    entry->origin != ORIGIN_SYSTEM &&
		    search_path_is_exposed(plan->parent, entry->path) &&
		    mount_watch_mount(sandbox, action, entry->path, NULL) < 0)
			return error_errno(err, "cannot restrict %s", entry->path);
	return 0;
}

static int start_command(struct sandbox *sandbox, const struct backend *backend,
			 const struct launch *launch, struct error *err)
{
	struct channel_message message = { .kind = CHANNEL_GO,
					   .payload = (void *)launch->last_words,
					   .payload_len = launch->last_words_len,
					   .fds = { launch->last_words_fd },
					   .fd_count = launch->last_words != NULL };
	struct sandbox_private *state = sandbox->state;

	char *withheld = launch->say ? withheld_line_make(state->plan, launch->env) : NULL;

	if (withheld)
		launch->say(NULL, withheld);
	free(withheld);
	if (state->plan->dotfiles && !(state->dotfiles = dotfile_watch_new(sandbox, launch, err)))
		return -1;
	if (state->plan->lifted && distrust_writable(sandbox, err) < 0)
		return -1;
	state->plan->backend = backend->name;
	int rc = channel_send(sandbox->events, &message);
	/* While init starts the command, since afterwards its exec waits for the broker. */
	if (rc == 0 && backend->uses_mounts &&
	    worker_start(&state->watcher, mount_watch_run, sandbox, err) < 0)
		return error_wrap(err, "cannot watch the protected paths");
	message = (struct channel_message){ 0 };
	if (rc < 0 || channel_receive(sandbox->events, &message) != CHANNEL_STARTED)
		return error_set(err, "the sandbox could not start a process");
	sandbox->command = message.sender;
	return 0;
}

static int start_with_any(struct sandbox *sandbox, struct plan *plan, const struct launch *launch,
			  struct error *err)
{
	struct buf failures = BUF_INIT;
	bool prepared = false;
	int rc = -1;

	for (const struct backend *backend = backends; backend->name; backend++) {
		if (!backend_suits(backend, plan->backend, plan->confined))
			continue;
		if (backend->uses_mounts && !prepared)
			prepare_mounts(sandbox->state, plan);
		prepared |= backend->uses_mounts;
		if (start_with(sandbox, backend, launch, err) == 0) {
			rc = start_command(sandbox, backend, launch, err);
			goto out;
		}
		buf_printf(&failures, "%s%s", failures.len ? "; " : "", err->text);
	}
	if (plan->confined)
		error_fill(err, 0, "no sandbox can be made here (%s). %s", buf_text(&failures),
			   advice);
out:
	buf_release(&failures);
	return rc;
}

int sandbox_launch(struct sandbox **result, struct plan *plan, const struct launch *launch,
		   struct error *err)
{
	struct sandbox *sandbox = mem_alloc(sizeof(*sandbox));
	char unique[25];

	sandbox->state = mem_alloc(sizeof(*sandbox->state));
	sandbox->state->plan = plan;
	clear_descriptors(sandbox);
	hash_random(unique, sizeof(unique));
	if (!plan->parent)
		snprintf(sandbox->control_name, sizeof(sandbox->control_name), "@approvd-%s",
			 unique);
	if (kernel_features_init(&sandbox->state->kernel, err) < 0 ||
	    (plan->confined && check_stdio(launch, err) < 0) ||
	    dotfiles_cover(plan, false, err) < 0 ||
	    start_with_any(sandbox, plan, launch, err) < 0) {
		sandbox_free(sandbox);
		return -1;
	}
	*result = sandbox;
	return 0;
}

int sandbox_wait(struct sandbox *sandbox, int *status, struct error *err)
{
	struct channel_message message = { 0 };

	*status = channel_receive(sandbox->events, &message) == CHANNEL_STATUS ? message.values[0]
									       : SIGKILL;
	if (WIFSTOPPED(*status))
		return 0;
	worker_stop(&sandbox->state->watcher);
	if (!sandbox->state->watch_failed)
		return 0;
	*err = sandbox->state->watch_failure;
	return error_wrap(err, "the run was stopped");
}

/* init closes the pipe once it has sent the signal. */
void sandbox_signal(struct sandbox *sandbox, int signal, bool group)
{
	enum { DELIVERY_MAX_MS = 1000 };
	int done[2] = { -1, -1 };
	bool waits = pipe2(done, O_CLOEXEC) == 0;

	channel_tell(sandbox->events, CHANNEL_SIGNAL, signal, group);
	if (!waits)
		return;
	close(done[1]);
	poll(&(struct pollfd){ done[0], POLLIN, 0 }, 1, DELIVERY_MAX_MS);
	close(done[0]);
}

void sandbox_kill(struct sandbox *sandbox)
{
	channel_tell(sandbox->events, CHANNEL_KILL, 0, 0);
}

/* The answer comes on a channel of its own, so threads need not take turns. */
int sandbox_socket(struct sandbox *sandbox, int domain, int type, int protocol)
{
	struct channel_message message = { .kind = CHANNEL_SOCKET,
					   .values = { domain, type, protocol },
					   .fd_count = 1 };
	int ends[2], sent;

	if (channel_open(ends) < 0)
		return -1;
	message.fds[0] = ends[1];
	sent = channel_send(sandbox->events, &message);
	close(ends[1]);
	if (sent < 0 || channel_receive(ends[0], &message) != CHANNEL_SOCKET)
		message = (struct channel_message){ .values = { EPIPE } };
	close(ends[0]);
	errno = message.values[0];
	return message.fd_count == 1 ? message.fds[0] : -1;
}

/* The launcher's user owns the sandbox's user namespace, which is what allows this. */
int sandbox_join(int mount_namespace, int root)
{
	int owner = ioctl(mount_namespace, NS_GET_USERNS);

	if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0 || close(owner) < 0 ||
	    setns(mount_namespace, CLONE_NEWNS) < 0 || fchdir(root) < 0)
		return -1;
	return chroot(".");
}

void sandbox_free(struct sandbox *sandbox)
{
	if (!sandbox)
		return;
	worker_stop(&sandbox->state->watcher);
	end_init(sandbox);
	dotfile_watch_free(sandbox->state->dotfiles);
	cache_layers_release(&sandbox->state->cache_layers);
	strlist_release(&sandbox->env);
	free(sandbox->state);
	free(sandbox);
}
