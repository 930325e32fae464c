#include "sandbox/backend/init_setup.h"

#include "policy/base/text.h"
#include "sandbox/plan/command_env.h"
#include "sandbox/plan/entries.h"

#include <fcntl.h>
#include <sys/stat.h>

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
		     const struct kernel_features *host, const struct launch *launch,
		     const char *control_name)
{
	struct init_options *options = &setup->options;

	memset(setup, 0, sizeof(*setup));
	options->confined = plan->confined;
	options->escalated = plan->escalated;
	options->own_pids = !plan->inherit_pids;
	options->proxy = plan->network == PLAN_NETWORK_PROXY;
	options->listener = plan->trap_writes || plan->trap_reads || plan->trap_connect;
	options->landlock_abi = host->landlock_abi;
	options->session = launch->session;
	options->ignored_signals = launch->ignored_signals;
	options->port_count = plan->allow_ports.count;
	text_copy(options->control_name, sizeof(options->control_name), control_name);

	strlist_add_all(&setup->lists[SETUP_ARGV], launch->argv);
	command_env_build(&setup->lists[SETUP_ENV], plan, launch->env, control_name);
	strlist_add(&setup->lists[SETUP_PROGRAM],
		    launch->program ? launch->program : launch->argv[0]);
	strlist_add(&setup->lists[SETUP_CWD], plan->cwd);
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
}

/* The options, then each string: a byte that names its list, its bytes, and a NUL. */
void init_setup_pack(const struct init_setup *setup, struct buf *out)
{
	buf_add(out, &setup->options, sizeof(setup->options));
	for (size_t list = 0; list < SETUP_LIST_COUNT; list++) {
		for (size_t i = 0; i < setup->lists[list].count; i++) {
			buf_add_char(out, (char)list);
			buf_add(out, setup->lists[list].items[i],
				strlen(setup->lists[list].items[i]) + 1);
		}
	}
}

int init_setup_unpack(struct init_setup *setup, const struct buf *packed, struct error *err)
{
	size_t at = sizeof(setup->options);

	memset(setup, 0, sizeof(*setup));
	while (at + 1 < packed->len && (unsigned char)packed->data[at] < SETUP_LIST_COUNT) {
		strlist_add(&setup->lists[(unsigned char)packed->data[at]], packed->data + at + 1);
		at += strlen(packed->data + at + 1) + 2;
	}
	if (at != packed->len || !setup->lists[SETUP_PROGRAM].count ||
	    !setup->lists[SETUP_CWD].count)
		return error_set(err, "the sandbox's setup is malformed");
	memcpy(&setup->options, packed->data, sizeof(setup->options));
	return 0;
}
