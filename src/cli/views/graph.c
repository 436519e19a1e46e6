#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/output_file.h"
#include "cli/target.h"
#include "cli/views/picture.h"
#include "cli/views/text.h"

#define SVG_MAX_CABLES 40000

/* From --format, or else from the file's name. */
static bool choose_format(const struct arguments *arguments, bool *as_dot)
{
	const char *format = arguments->option[OPTION_FORMAT];
	const char *path = arguments->option[OPTION_WRITE];
	const char *ending = path ? strrchr(basename(path), '.') : NULL;

	if (format && strcmp(format, "svg") && strcmp(format, "dot"))
		return refuse(false, "--format must be svg or dot, not '%s'",
			      format);
	if (!format)
		format = ending ? ending + 1 : "svg";
	*as_dot = !strcasecmp(format, "dot") || !strcasecmp(format, "gv");
	return *as_dot || !strcasecmp(format, "svg") ||
	       refuse(false,
		      "'%s' does not end in .svg, .dot or .gv: give --format "
		      "svg or dot",
		      path);
}

static bool find_route(const struct fabric *fabric, uint32_t host,
		       const char *ends, struct named_route *route)
{
	const char *comma = strchr(ends, ',');
	char from[PORT_NAME_SIZE];

	snprintf(from, sizeof(from), "%.*s", (int)(comma - ends), ends);
	if (!route_between(fabric, host, from, comma + 1, route))
		return false;
	/* A broken one is drawn too. */
	route_arrives(fabric, route);
	return true;
}

/* `source` is a file of DOT. */
static bool run_graphviz(FILE *source, FILE *out)
{
	char *argv[] = { "dot", "-Tsvg", NULL };
	posix_spawn_file_actions_t actions;
	int err, status;
	pid_t child;

	/* Ignoring it would lose the status. */
	signal(SIGCHLD, SIG_DFL);
	posix_spawn_file_actions_init(&actions);
	err = posix_spawn_file_actions_adddup2(&actions, fileno(source),
					       STDIN_FILENO);
	if (!err)
		err = posix_spawn_file_actions_adddup2(&actions, fileno(out),
						       STDOUT_FILENO);
	if (!err)
		err = posix_spawnp(&child, "dot", &actions, NULL, argv,
				   environ);
	posix_spawn_file_actions_destroy(&actions);
	if (err)
		return refuse(
			false,
			"cannot run Graphviz's dot: %s. Install graphviz, "
			"or give --format dot",
			strerror(err));
	return (waitpid(child, &status, 0) == child && !status) ||
	       refuse(false, "Graphviz's dot has failed");
}

static FILE *open_scratch(void)
{
	return fdopen(memfd_create("graph", MFD_CLOEXEC), "w")
		       ?: refuse(NULL, "cannot make a file in memory: %m");
}

static bool is_whole(FILE *scratch)
{
	return (!fflush(scratch) && !ferror(scratch)) ||
	       refuse(false, "cannot write a file in memory: %m");
}

static bool write_svg(const struct picture *picture, FILE *out)
{
	FILE *source = open_scratch();
	bool written;

	if (!source)
		return false;
	picture_write_dot(picture, source);
	written = is_whole(source) && !fseek(source, 0, SEEK_SET) &&
		  run_graphviz(source, out);
	fclose(source);
	return written;
}

static bool render(struct picture *picture, uint64_t interval, bool as_dot,
		   FILE *out)
{
	if (!picture_measure(picture, interval))
		return refuse(false, "memory has run out");
	if (!as_dot)
		return write_svg(picture, out);
	picture_write_dot(picture, out);
	return true;
}

static bool save(FILE *draft, const struct output_file *file)
{
	size_t size = lseek(fileno(draft), 0, SEEK_END);
	void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fileno(draft), 0);
	bool saved;

	if (bytes == MAP_FAILED)
		return refuse(false, "cannot read the picture back: %m");
	saved = output_file_replace(file, bytes, size);
	munmap(bytes, size);
	return saved;
}

static bool render_to_file(struct picture *picture, uint64_t interval,
			   bool as_dot, const char *path)
{
	struct output_file file;
	FILE *draft;
	bool saved;

	if (!output_file_open(&file, path))
		return false;
	draft = open_scratch();
	saved = draft && render(picture, interval, as_dot, draft) &&
		is_whole(draft) && save(draft, &file);
	if (draft)
		fclose(draft);
	if (!saved)
		output_file_abandon(&file);
	return saved;
}

static bool draw(struct picture *picture, uint64_t interval, const char *path,
		 bool as_dot)
{
	if (!picture_take(picture))
		return refuse(false, "memory has run out");
	if (!as_dot && picture->cable_count > SVG_MAX_CABLES)
		return refuse(false,
			      "Graphviz would be too slow on %u cables, so SVG "
			      "stops at %d: give --format dot",
			      picture->cable_count, SVG_MAX_CABLES);
	if (path && strcmp(path, "-"))
		return render_to_file(picture, interval, as_dot, path);
	return render(picture, interval, as_dot, stdout);
}

static int graph(const struct arguments *arguments)
{
	const char *seconds = arguments->option[OPTION_INTERVAL];
	const char *ends = arguments->option[OPTION_ROUTE];
	uint64_t interval = seconds ? interval_parse(seconds) : 0;
	struct named_route route;
	struct picture picture;
	struct fabric *fabric;
	struct target target;
	bool as_dot, drawn;
	uint32_t host;

	if ((seconds && !interval) || !choose_format(arguments, &as_dot))
		return EXIT_USAGE;
	if (ends && !strchr(ends, ','))
		return refuse(EXIT_USAGE,
			      "--route needs FROM,TO, each a PORT or a LID, "
			      "not '%s'",
			      ends);
	if (target_connect(&target, arguments) ||
	    target_attach_current(&target, &fabric, &host) ||
	    (ends && !find_route(fabric, host, ends, &route)))
		return EXIT_FAILURE;
	text_use_locale(false);
	picture = (struct picture){ fabric, target.name,
				    .route = ends ? &route : NULL };
	drawn = draw(&picture, interval, arguments->option[OPTION_WRITE],
		     as_dot);
	picture_free(&picture);
	return drawn ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command graph_command = {
	.name = "graph",
	.usage = "[OPTION]...",
	.summary = "Draw the fabric, with its cables' load and errors",
	.options = TAKES(FABRIC) | TAKES(WRITE) | TAKES(FORMAT) | TAKES(ROUTE) |
		   TAKES(INTERVAL),
	.run = graph,
};
