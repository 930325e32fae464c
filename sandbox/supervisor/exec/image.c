#include "sandbox/supervisor/exec/image.h"

#include "sandbox/supervisor/process.h"
#include "sandbox/supervisor/step.h"

/* Ended processes are forgotten once this much is held, and twice what the last sweep left. */
enum { SWEEP_MIN_BYTES = 4 << 20, IMAGE_OVERHEAD_BYTES = 1024 };

struct expected_exec {
	struct sighting before; /* its image is the one to come */
	bool met;
};

struct image *image_new(struct exec *exec)
{
	struct image *image = mem_alloc(sizeof(*image));

	atomic_init(&image->references, 1);
	image->exec = *exec;
	*exec = (struct exec){ 0 };
	return image;
}

struct image *image_keep(struct image *image)
{
	if (image)
		atomic_fetch_add(&image->references, 1);
	return image;
}

struct step *image_step(struct image *image)
{
	if (!image->step)
		image->step = step_new(NULL, NULL, NULL);
	return image->step;
}

bool image_is_agent_itself(const struct image *image)
{
	return image->of_agent && !image->agent->nested && (!image->head || image->agent_itself);
}

void image_drop(struct image *image)
{
	if (!image || atomic_fetch_sub(&image->references, 1) > 1)
		return;
	exec_release(&image->exec);
	step_drop(image->step);
	image_drop(image->head);
	image_drop(image->leader);
	running_agent_drop(image->agent);
	free(image->runner_file);
	free(image->reviewed);
	free(image);
}

/* A nested agent stays a part of the command that started it. */
void image_make_agent(struct image *image, struct running_agent *agent)
{
	running_agent_keep(agent);
	running_agent_drop(image->agent);
	image->agent = agent;
	if (!image->of_agent && !agent->nested) {
		step_drop(image->step);
		image_drop(image->head);
		image_drop(image->leader);
		image->step = step_new(NULL, NULL, NULL);
		image->head = image->leader = NULL;
	}
	image->agent_itself = image->of_agent = true;
}

static void drop_value(void *value)
{
	image_drop(value);
}

static void expected_free(void *value)
{
	struct expected_exec *expected = value;

	if (expected)
		image_drop(expected->before.image);
	free(expected);
}

void images_release(struct images *images)
{
	map_release(&images->expected, expected_free);
	map_release(&images->by_layout, drop_value);
}

static void sight(struct sighting *sighting, const struct process *process)
{
	*sighting = (struct sighting){ .pid = process->pid, .start = process->start };
	/* The addresses of every process that cannot be read are zero. */
	if (!process->stack)
		snprintf(sighting->layout, sizeof(sighting->layout), "%d.%" PRId64, process->pid,
			 process->start);
	else
		snprintf(sighting->layout, sizeof(sighting->layout),
			 "%" PRIx64 " %" PRIx64 " %" PRIx64, process->stack, process->arguments,
			 process->code);
}

#define PID_KEY(pid) pid_key(pid, (char[16]){ 0 })

static const char *pid_key(pid_t pid, char key[16])
{
	snprintf(key, 16, "%d", pid);
	return key;
}

static void bind_layout(struct images *images, const struct sighting *sighting, struct image *image)
{
	if (!image->runner) {
		image->runner_file = process_link(sighting->pid, "exe");
		image->runner =
			path_name(image->runner_file ? image->runner_file : image->exec.path);
	}
	image_drop(map_put(&images->by_layout, sighting->layout, image_keep(image)));
}

/* An exec has succeeded once the layout is another. Returns the image if the process made one. */
static struct image *settle(struct images *images, const struct process *process)
{
	struct expected_exec *expected = map_get(&images->expected, PID_KEY(process->pid));
	struct sighting now;

	sight(&now, process);
	if (!expected || expected->before.start != process->start || !process->stack ||
	    text_is(now.layout, expected->before.layout))
		return NULL;
	/* Not only once: a look in the midst of the exec finds a layout that is half made. */
	if (map_get(&images->by_layout, now.layout) != expected->before.image)
		bind_layout(images, &now, expected->before.image);
	expected->met = true;
	return expected->before.image;
}

/* The image is that of an ancestor, which may have made no trapped call since its exec. */
static struct image *inherit(struct images *images, struct process process, const char *layout)
{
	for (int depth = 0; depth < PROCESS_MAX_DEPTH && process.parent != getpid(); depth++) {
		const struct expected_exec *expected =
			map_get(&images->expected, PID_KEY(process.parent));

		if ((!expected || expected->met) && map_get(&images->by_layout, layout))
			break;
		if (process_read(&process, process.parent) < 0)
			break;
		settle(images, &process);
	}
	return map_get(&images->by_layout, layout);
}

struct orphan_search {
	const struct process *process;
	struct buf arguments; /* as they lie in its memory */
	struct expected_exec *found;
};

/* For a script the kernel puts the interpreter first, and the path in place of argv[0]. */
static bool has_arguments(const struct buf *bytes, const struct exec *exec)
{
	const char *end = bytes->data + bytes->len;

	for (size_t i = exec->argv.count; i-- > 0;) {
		const char *word = exec->argv.items[i];

		if (i == 0 && (size_t)(end - bytes->data) != strlen(word) + 1)
			word = exec->path;
		const size_t size = strlen(word) + 1;
		if ((size_t)(end - bytes->data) < size || memcmp(end -= size, word, size) != 0)
			return false;
	}
	return true;
}

static void try_as_parent(const char *key, void *value, void *arg)
{
	struct expected_exec *expected = value;
	struct orphan_search *search = arg;

	(void)key;
	if (!expected->met && expected->before.start <= search->process->start &&
	    (!search->found || search->found->before.start < expected->before.start) &&
	    has_arguments(&search->arguments, &expected->before.image->exec))
		search->found = expected;
}

/* As under `sh -c 'a &'`: the process that made the exec has ended before it was seen again. */
static struct image *adopt(struct images *images, const struct process *process,
			   const struct sighting *sighting)
{
	struct orphan_search search = { process, BUF_INIT, NULL };
	struct image *image;

	if (process_read_arguments(process, &search.arguments) == 0)
		map_each(&images->expected, try_as_parent, &search);
	buf_release(&search.arguments);
	if (search.found) {
		image = image_keep(search.found->before.image);
	} else {
		char *file = process_link(process->pid, "exe");
		struct exec unseen = { .path = file ? file : mem_strdup(process->name),
				       .cwd = process_link(process->pid, "cwd") };

		strlist_add(&unseen.argv, unseen.path);
		image = image_new(&unseen);
		image->pid = process->pid;
		images->bytes += IMAGE_OVERHEAD_BYTES;
	}
	bind_layout(images, sighting, image);
	image_drop(image);
	return map_get(&images->by_layout, sighting->layout);
}

int images_find(struct images *images, pid_t thread, struct sighting *sighting)
{
	struct process process;

	if (process_read_leader(&process, thread) < 0)
		return -1;
	sight(sighting, &process);
	if (!(sighting->image = settle(images, &process)) &&
	    !(sighting->image = inherit(images, process, sighting->layout)))
		sighting->image = adopt(images, &process, sighting);
	return 0;
}

struct sweep {
	struct images *images;
	struct images kept;
};

static void keep_if_running(pid_t pid, void *arg)
{
	struct sweep *sweep = arg;
	struct sighting sighting;
	struct process process;

	if (process_read(&process, pid) < 0)
		return;
	settle(sweep->images, &process);
	sight(&sighting, &process);
	struct expected_exec *expected = map_remove(&sweep->images->expected, PID_KEY(pid));
	struct image *image = map_remove(&sweep->images->by_layout, sighting.layout);
	if (expected)
		map_put(&sweep->kept.expected, PID_KEY(pid), expected);
	if (image) {
		image_drop(map_put(&sweep->kept.by_layout, sighting.layout, image));
		sweep->kept.bytes += image->exec.bytes + IMAGE_OVERHEAD_BYTES;
	}
}

void images_expect(struct images *images, const struct sighting *sighting, struct image *image)
{
	struct expected_exec *expected = mem_alloc(sizeof(*expected));

	if (images->bytes > images->sweep_at + SWEEP_MIN_BYTES) {
		struct sweep sweep = { .images = images };

		process_each(keep_if_running, &sweep);
		images_release(images);
		*images = sweep.kept;
		images->sweep_at = 2 * images->bytes;
	}
	expected->before = *sighting;
	expected->before.image = image_keep(image);
	expected_free(map_put(&images->expected, PID_KEY(sighting->pid), expected));
	images->bytes += image->exec.bytes + IMAGE_OVERHEAD_BYTES;
}
