#include "kernel/sysfs/tree.h"

#include <errno.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "kernel/sysfs/entry.h"

/* Linux gives every attribute the size of a page. */
#define ATTRIBUTE_SIZE 4096
/* The last anonymous device number: no real file system gets that far. */
#define FILE_SYSTEM_MINOR 0xfffff

static const struct sysfs_root *covering_root(const char *path)
{
	for (size_t i = 0; i < SYSFS_ROOT_COUNT; i++) {
		const struct sysfs_root *root = &sysfs_roots[i];
		size_t length = strlen(root->directory);

		if (starts_with(path, root->directory) && path[length] == '/' &&
		    starts_with(path + length + 1, root->prefix))
			return root;
	}
	return NULL;
}

bool sysfs_covers(const char *path)
{
	return covering_root(path);
}

void sysfs_root_node(const struct sysfs_root *root, struct sysfs_node *node)
{
	*node = (struct sysfs_node){ .root = root };
	snprintf(node->path, sizeof(node->path), "%s", root->directory);
}

bool sysfs_hides(const struct sysfs_node *directory, const char *name)
{
	return directory->root && starts_with(name, directory->root->prefix);
}

static const struct sysfs_entry *children_of(const struct sysfs_node *node)
{
	return node->entry ? node->entry->children : node->root->children;
}

/* Turn `node`, a directory, into the instance `index` of its row `entry`. */
static enum sysfs_instance descend(struct sysfs_node *node,
				   const struct sysfs_entry *entry,
				   uint32_t index)
{
	enum sysfs_instance instance = index ? SYSFS_NO_MORE : SYSFS_PRESENT;
	size_t length = strlen(node->path);
	char suffix[SYSFS_NAME_SIZE] = "";

	node->root = NULL;
	node->entry = entry;
	if (entry->select)
		instance = entry->select(node, index, suffix);
	if (instance != SYSFS_PRESENT)
		return instance;
	if (length + 1 + strlen(entry->name) + strlen(suffix) >=
	    sizeof(node->path))
		return SYSFS_ABSENT;
	node->path[length] = '/';
	stpcpy(stpcpy(node->path + length + 1, entry->name), suffix);
	return SYSFS_PRESENT;
}

bool sysfs_next_child(const struct sysfs_node *directory,
		      struct sysfs_cursor *cursor, struct sysfs_node *child)
{
	const struct sysfs_entry *rows = children_of(directory);
	const struct attachment *attachment = rows ? fabric_attachment() : NULL;

	if (!attachment)
		return false;
	/* Count up to the cursor's row, since seekdir() can supply any. */
	for (uint16_t row = 0; rows[row].name; row++) {
		while (row == cursor->row) {
			enum sysfs_instance instance;

			*child = *directory;
			child->attachment = attachment;
			instance =
				descend(child, &rows[row], cursor->instance++);
			if (instance == SYSFS_PRESENT)
				return true;
			if (instance == SYSFS_NO_MORE)
				*cursor = (struct sysfs_cursor){ row + 1, 0 };
		}
	}
	return false;
}

/* Turn `node` into its child that `path` is, or leads through. */
static int follow(struct sysfs_node *node, const char *path)
{
	struct sysfs_cursor cursor = { 0 };
	struct sysfs_node child;

	if (node->entry && !node->entry->children)
		return -ENOTDIR;
	while (sysfs_next_child(node, &cursor, &child)) {
		size_t length = strlen(child.path);

		if (starts_with(path, child.path) &&
		    (!path[length] || path[length] == '/')) {
			*node = child;
			return 0;
		}
	}
	return -ENOENT;
}

int sysfs_find(const char *path, struct sysfs_node *node)
{
	const struct sysfs_root *root = covering_root(path);
	int err = 0;

	if (!root)
		return -ENOENT;
	sysfs_root_node(root, node);
	while (!err && path[strlen(node->path)])
		err = follow(node, path);
	return err;
}

const char *sysfs_name(const struct sysfs_node *node)
{
	return strrchr(node->path, '/') + 1;
}

mode_t sysfs_mode(const struct sysfs_node *node)
{
	if (node->entry->children)
		return S_IFDIR | 0555;
	if (node->entry->device)
		return S_IFCHR | 0666;
	return S_IFREG | (node->entry->open_to_write ? 0666 : 0444);
}

/* Like Linux's, the files date from when they were first looked at. */
static time_t creation_time(void)
{
	static time_t created;

	if (!load_relaxed(&created))
		compare_and_swap(&created, 0, time(NULL));
	return load_relaxed(&created);
}

void sysfs_stat(const struct sysfs_node *node, struct stat *status)
{
	const struct sysfs_device *device = node->entry->device;
	mode_t mode = sysfs_mode(node);

	*status = (struct stat){
		.st_dev = makedev(0, FILE_SYSTEM_MINOR),
		.st_ino =
			hash_add(HASH_START, node->path, strlen(node->path)) >>
			1,
		.st_mode = mode,
		/* On a directory, 1 tells `find` not to count on it. */
		.st_nlink = 1,
		.st_size = S_ISREG(mode) ? ATTRIBUTE_SIZE : 0,
		.st_blksize = ATTRIBUTE_SIZE,
		.st_mtim.tv_sec = creation_time(),
	};
	status->st_atim = status->st_ctim = status->st_mtim;
	if (device)
		status->st_rdev =
			makedev(device->major,
				device->first_minor + node->adapter_index);
}

int sysfs_access(const struct sysfs_node *node, int wanted)
{
	if (wanted & ~(R_OK | W_OK | X_OK))
		return -EINVAL;
	return wanted & ~(sysfs_mode(node) & S_IRWXO) ? -EACCES : 0;
}
