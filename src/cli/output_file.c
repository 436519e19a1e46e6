#include "cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"

bool output_file_open(struct output_file *file, const char *path)
{
	const int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
	int fd = open(path, flags | O_EXCL, 0666);
	bool is_new = fd >= 0;
	struct stat status;

	if (!is_new && errno == EEXIST)
		fd = open(path, flags, 0666);
	if (fd < 0 || fstat(fd, &status))
		return refuse(false, "cannot write %s: %m", path);
	*file = (struct output_file){ path, fd, is_new,
				      S_ISREG(status.st_mode) };
	return true;
}

static bool cut_to(const struct output_file *file, size_t size)
{
	return !file->is_regular || !ftruncate(file->fd, (off_t)size);
}

int output_file_empty(const struct output_file *file)
{
	return cut_to(file, 0) ? 0 : errno;
}

/* So that a full disk is found while the old bytes are still there. */
static bool reserve(const struct output_file *file, size_t size)
{
	return !file->is_regular ||
	       !fallocate(file->fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) ||
	       (errno != ENOSPC && errno != EDQUOT);
}

/* In place, because renaming would lose its links, owner and permissions. */
bool output_file_replace(const struct output_file *file, const void *bytes,
			 size_t size)
{
	FILE *stream = fdopen(file->fd, "w");

	return (stream && reserve(file, size) &&
		fwrite(bytes, 1, size, stream) == size && !fflush(stream) &&
		cut_to(file, size) && !fclose(stream)) ||
	       refuse(false, "cannot write %s: %m", file->path);
}

void output_file_abandon(const struct output_file *file)
{
	if (file->is_new)
		unlink(file->path);
}
