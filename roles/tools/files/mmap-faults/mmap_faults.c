/*
 * mmap-faults FOLDER processes|threads BYTES SECONDS CPU...
 *
 * One task for each CPU named. A task has its own sparse, unlinked file, and loops: map it shared,
 * store a byte in each page, unmap. Nothing is synced. The first pass also allocates the file's
 * pages, so it is counted apart from the later passes, which last SECONDS. Prints JSON.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGES_PER_LOOK_AT_THE_CLOCK 512
#define NEVER 1e18

struct phase {
	double start, end;
	long pages, faults;
};

struct task {
	int cpu, ran_on;
	struct phase first, later;
};

static const char *folder;
static size_t file_size, page_size;
static double runtime;
static pthread_barrier_t *barrier;

static void fail(const char *what)
{
	fprintf(stderr, "mmap-faults: %s: %s\n", what, strerror(errno));
	_exit(1);
}

static void usage(void)
{
	fputs("usage: mmap-faults FOLDER processes|threads BYTES SECONDS CPU...\n", stderr);
	exit(2);
}

static void on_bus_error(int signal_number)
{
	static const char message[] = "mmap-faults: a store failed: the filesystem is full or broken\n";

	(void)signal_number;
	_exit(write(STDERR_FILENO, message, sizeof(message) - 1) < 0 ? 3 : 1);
}

static double number(const char *text)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end || !(value >= 0 && value < NEVER))
		usage();
	return value;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static long faults_so_far(void)
{
	struct rusage used;

	getrusage(RUSAGE_THREAD, &used);
	return used.ru_minflt + used.ru_majflt;
}

static void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		fail("mmap");
	return memory;
}

static void pin(int cpu)
{
	cpu_set_t *set = CPU_ALLOC(cpu + 1);
	size_t size = CPU_ALLOC_SIZE(cpu + 1);

	if (!set)
		fail("malloc");
	CPU_ZERO_S(size, set);
	CPU_SET_S(cpu, size, set);
	if (sched_setaffinity(0, size, set))
		fail("cannot pin a task to its CPU");
	CPU_FREE(set);
}

static int sparse_file(void)
{
	char path[PATH_MAX];
	int file;

	snprintf(path, sizeof(path), "%s/faults.XXXXXX", folder);
	file = mkstemp(path);
	if (file < 0 || unlink(path) || ftruncate(file, file_size))
		fail(folder);
	return file;
}

/* Returns the pages touched. It stops mid-file at the deadline, so that no task runs on alone. */
static long pass(int file, double deadline)
{
	volatile char *map = mmap(NULL, file_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	long pages = 0;

	if (map == MAP_FAILED)
		fail("mmap");
	for (size_t offset = 0; offset < file_size; offset += page_size) {
		map[offset] = 1;
		if (++pages % PAGES_PER_LOOK_AT_THE_CLOCK == 0 && now() >= deadline)
			break;
	}
	if (munmap((void *)map, file_size))
		fail("munmap");
	return pages;
}

/* With no seconds, one whole pass. All tasks begin together. */
static struct phase passes(int file, double seconds)
{
	struct phase phase = { 0 };
	long faults_before;

	pthread_barrier_wait(barrier);
	faults_before = faults_so_far();
	phase.start = now();
	do {
		phase.pages += pass(file, seconds ? phase.start + seconds : NEVER);
		phase.end = now();
	} while (phase.end < phase.start + seconds);
	phase.faults = faults_so_far() - faults_before;
	return phase;
}

static void *work(void *argument)
{
	struct task *task = argument;
	int file;

	pin(task->cpu);
	file = sparse_file();
	task->first = passes(file, 0);
	task->later = passes(file, runtime);
	task->ran_on = sched_getcpu();
	/* Freeing the file must not slow down a task that is still timed. */
	pthread_barrier_wait(barrier);
	close(file);
	return NULL;
}

static void run_threads(struct task *tasks, int count)
{
	pthread_t threads[count];

	for (int i = 0; i < count; i++)
		if ((errno = pthread_create(&threads[i], NULL, work, &tasks[i])))
			fail("pthread_create");
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void run_processes(struct task *tasks, int count)
{
	pid_t parent = getpid();
	int status;

	for (int i = 0; i < count; i++) {
		pid_t child = fork();

		if (child < 0)
			fail("fork");
		if (child == 0) {
			/* When one task fails, the others would wait at the barrier for ever. */
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			if (getppid() == parent)
				work(&tasks[i]);
			_exit(0);
		}
	}
	while (wait(&status) > 0) {
		if (WIFSIGNALED(status))
			fprintf(stderr, "mmap-faults: a task was ended by signal %d\n", WTERMSIG(status));
		if (status)
			exit(1);
	}
}

static void print_phase(const char *name, const struct phase *phase)
{
	printf(", \"%s\": {\"start\": %.9f, \"end\": %.9f, \"pages\": %ld, \"faults\": %ld}",
	       name, phase->start, phase->end, phase->pages, phase->faults);
}

int main(int argc, char **argv)
{
	int count = argc - 5;
	pthread_barrierattr_t across_processes;
	struct task *tasks;

	if (count < 1)
		usage();
	folder = argv[1];
	file_size = number(argv[3]);
	runtime = number(argv[4]);
	page_size = sysconf(_SC_PAGESIZE);
	if (!file_size || !runtime)
		usage();
	tasks = shared_memory(count * sizeof(*tasks));
	for (int i = 0; i < count; i++)
		tasks[i].cpu = number(argv[5 + i]);

	barrier = shared_memory(sizeof(*barrier));
	pthread_barrierattr_init(&across_processes);
	pthread_barrierattr_setpshared(&across_processes, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(barrier, &across_processes, count);
	signal(SIGBUS, on_bus_error);

	if (!strcmp(argv[2], "threads"))
		run_threads(tasks, count);
	else if (!strcmp(argv[2], "processes"))
		run_processes(tasks, count);
	else
		usage();

	printf("{\"page_size\": %zu, \"tasks\": [", page_size);
	for (int i = 0; i < count; i++) {
		printf("%s\n {\"cpu\": %d", i ? "," : "", tasks[i].ran_on);
		print_phase("first", &tasks[i].first);
		print_phase("later", &tasks[i].later);
		printf("}");
	}
	printf("\n]}\n");
	return 0;
}
