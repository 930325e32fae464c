/*
 * seccomp cannot change a call's arguments, so the caller is traced for a moment: it is told to
 * restart the call, and its registers are changed on the way. None of its own strings is touched,
 * since after vfork() they are its parent's.
 */
#include "sandbox/supervisor/exec/redirect.h"

#include "sandbox/supervisor/broker/call.h"

#include <elf.h>
#include <linux/seccomp.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

/* The kernel's own, which no program sees. */
enum { ERESTARTNOINTR = 513 };
/* A function may keep data so far below its stack pointer. */
enum { RED_ZONE_BYTES = 128 };

#if defined(__x86_64__)
#define CALL_NUMBER(r) (r).orig_rax
#define STACK(r) (r).rsp
#define ARGUMENTS(r) &(r).rdi, &(r).rsi, &(r).rdx
#elif defined(__aarch64__)
#define CALL_NUMBER(r) (r).regs[8]
#define STACK(r) (r).sp
#define ARGUMENTS(r) &(r).regs[0], &(r).regs[1], &(r).regs[2]
#else
#error "Name this architecture's registers."
#endif

/* Puts bytes below *stack and lowers it. Unlike process_vm_writev(), this makes a stack grow. */
static bool push(pid_t thread, uint64_t *stack, const void *bytes, size_t len)
{
	*stack = (*stack - len) & ~(sizeof(long) - 1);
	for (size_t at = 0; at < len; at += sizeof(long)) {
		long word = 0;

		memcpy(&word, (const char *)bytes + at, MIN(sizeof(word), len - at));
		if (ptrace(PTRACE_POKEDATA, thread, *stack + at, word) < 0)
			return false;
	}
	return true;
}

/* Signals are blocked because a handler's frame would be put where the new arguments lie. */
static bool rewrite(pid_t thread, const char *const words[3], uint64_t *signals)
{
	struct user_regs_struct registers;
	struct iovec vector = { &registers, sizeof(registers) };
	unsigned long long *const arguments[] = { ARGUMENTS(registers) };
	uint64_t argv[4] = { 0 }, all = UINT64_MAX;

	if (ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &vector) < 0)
		return false;
	const bool has_folder = CALL_NUMBER(registers) == SYS_execveat;
	bool done = has_folder || CALL_NUMBER(registers) == SYS_execve;
	uint64_t stack = STACK(registers) - RED_ZONE_BYTES;
	for (size_t i = 0; done && i < 3; i++) {
		done = push(thread, &stack, words[i], strlen(words[i]) + 1);
		argv[i] = stack;
	}
	done = done && push(thread, &stack, argv, sizeof(argv));
	*arguments[has_folder] = argv[0];
	*arguments[has_folder + 1] = stack;
	return done && ptrace(PTRACE_GETSIGMASK, thread, sizeof(*signals), signals) == 0 &&
	       ptrace(PTRACE_SETSIGMASK, thread, sizeof(all), &all) == 0 &&
	       ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &vector) == 0;
}

int redirect_exec(const struct trapped_call *call, const char *program, const char *word, int fd,
		  uint64_t *signals)
{
	struct seccomp_notif_addfd add = { .id = call->id, .srcfd = (uint32_t)fd };
	struct seccomp_notif_resp restart = { .id = call->id, .error = -ERESTARTNOINTR };
	const pid_t thread = call->thread;
	char number[16];
	int status = 0;

	if (ptrace(PTRACE_SEIZE, thread, 0, 0) < 0)
		return -1;
	/* This fails unless the call still waits, so the id is still that thread's. */
	const int theirs = ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &add);
	if (theirs < 0)
		restart.error = -errno;
	snprintf(number, sizeof(number), "%d", theirs);
	ptrace(PTRACE_INTERRUPT, thread, 0, 0);
	/* Before Linux 5.19 the interrupt itself ends the wait, to the same effect. */
	ioctl(call->listener, SECCOMP_IOCTL_NOTIF_SEND, &restart);
	if (TEMP_FAILURE_RETRY(waitpid(thread, &status, __WALL)) < 0 || !WIFSTOPPED(status))
		return 0;
	/* Left as it was, it would be held again for ever. */
	if (theirs >= 0 && !rewrite(thread, (const char *[]){ program, word, number }, signals))
		kill(thread, SIGKILL);
	ptrace(PTRACE_DETACH, thread, 0, status >> 16 == PTRACE_EVENT_STOP ? 0 : WSTOPSIG(status));
	return 0;
}
