/* What comes in: from the daemon to the inbox, and from there to read(2). */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "kernel/umad/device.h"

#define DAEMON_CHECK_PERIOD (10 * MILLISECOND)
/* opensm logs a failed read and tries again at once, until the disk is full. */
#define DEAD_READ_PAUSE (100 * MILLISECOND)

void umad_count_arrivals(struct umad_device *device, uint64_t count)
{
	syscall(SYS_write, hidden_fd_number(&device->arrivals), &count,
		sizeof(count));
}

/* As after a device's removal, nobody waits any more and all get EIO. */
static int die(struct umad_device *device)
{
	if (!device->is_dead)
		umad_count_arrivals(device, MAD_ENDLESS_ARRIVALS);
	device->is_dead = true;
	return -EIO;
}

bool umad_is_dead(struct umad_device *device)
{
	struct pollfd status = { .fd = hidden_fd_number(&device->socket) };
	uint64_t now = clock_now();

	if (now >= device->next_check) {
		device->next_check = now + DAEMON_CHECK_PERIOD;
		if (syscall(SYS_ppoll, &status, 1, &(struct timespec){ 0 },
			    NULL, 0) > 0)
			die(device);
	}
	return device->is_dead;
}

static struct umad_record *append(struct umad_device *device,
				  const struct ib_user_mad_hdr *address,
				  const struct umad_packet *mad)
{
	struct umad_record *record = malloc(sizeof(*record));

	if (!record)
		return NULL;
	*record = (struct umad_record){ .address = *address, .mad = *mad };
	list_append(&device->inbox, &record->node);
	device->inbox_count++;
	return record;
}

int umad_queue(struct umad_device *device,
	       const struct ib_user_mad_hdr *address,
	       const struct umad_packet *mad)
{
	return append(device, address, mad) ? 0 : -ENOMEM;
}

/* Wait for the daemon's next message. A MAD goes to the inbox. */
static int fetch(struct umad_device *device, struct mad_message *message)
{
	struct umad_record *record;
	void *whole;

	if (mad_message_receive(hidden_fd_number(&device->socket), message,
				&whole))
		return die(device);
	if ((int32_t)(message->sequence - device->last_change) >= 0)
		device->change_pending = false;
	if (message->type != MAD_RECEIVED) {
		free(whole);
		return 0;
	}
	record = append(device, &message->address, &message->mad);
	if (!record) {
		free(whole);
		return die(device);
	}
	record->whole = whole;
	return 0;
}

int umad_tell_daemon(struct umad_device *device, struct mad_message *message,
		     const void *mad)
{
	int socket = hidden_fd_number(&device->socket);
	int err;

	if (device->is_dead || socket < 0)
		return -EIO;
	message->sequence = ++device->sequence;
	err = mad_message_send(socket, message, mad);
	if (err)
		return err == -EPIPE ? die(device) : err;
	if (!message->wants_verdict)
		return 0;
	do
		err = fetch(device, message);
	while (!err && message->type != MAD_VERDICT);
	return err ? err : -(int)message->address.status;
}

static void free_record(struct umad_device *device, struct umad_record *record)
{
	list_remove(&device->inbox, &record->node);
	device->inbox_count--;
	free(record->whole);
	free(record);
}

void umad_free_records(struct umad_device *device)
{
	list_for_each(struct umad_record, record, &device->inbox, node)
		free_record(device, record);
}

/* With room for only the first segment, that is given, along with ENOSPC. */
static ssize_t copy_out(const struct umad_device *device,
			const struct umad_record *record, uint8_t *data,
			size_t size)
{
	size_t header_size = umad_header_size(device);
	struct ib_user_mad_hdr header = record->address;
	size_t length = header.length;

	header.length += header_size;
	if (size < header_size + MIN(length, MAD_SIZE))
		return -EINVAL;
	memcpy(data, &header, header_size);
	if (size < header.length) {
		memcpy(data + header_size, &record->mad, MAD_SIZE);
		return -ENOSPC;
	}
	memcpy(data + header_size, record->whole ? record->whole : &record->mad,
	       length);
	return header.length;
}

/* The caller has taken one off the count, which goes back unless it is read. */
static ssize_t take_record(struct umad_device *device, void *data, size_t size)
{
	struct mad_message message;
	struct umad_record *record;
	ssize_t result;

	if (device->is_dead)
		return -EIO;
	while (!(record = list_first(&device->inbox, struct umad_record, node)))
		if (fetch(device, &message))
			return -EIO;
	result = copy_out(device, record, data, size);
	if (result < 0)
		umad_count_arrivals(device, 1);
	else
		free_record(device, record);
	return result;
}

struct wait {
	struct umad_device *device;
	uint64_t taken;
};

/* A thread can be cancelled just after its read has succeeded. */
static void abandon_wait(void *argument)
{
	struct wait *wait = argument;

	if (wait->taken)
		umad_count_arrivals(wait->device, wait->taken);
}

static int await_arrival(struct umad_device *device)
{
	int fd = hidden_fd_number(&device->arrivals);
	struct wait wait = { .device = device };
	int err;

	if (fd < 0)
		return -EIO;
	pthread_cleanup_push(abandon_wait, &wait);
	err = read(fd, &wait.taken, sizeof(wait.taken)) < 0 ? -errno : 0;
	pthread_cleanup_pop(false);
	return err;
}

ssize_t umad_read(struct file *file, void *data, size_t size)
{
	struct umad_device *device = to_umad_device(file);
	ssize_t result;
	bool was_dead;

	if (size < umad_header_size(device))
		return -EINVAL;
	if (!data)
		return -EFAULT;
	result = await_arrival(device);
	if (result)
		return result;
	pthread_mutex_lock(&device->lock);
	was_dead = device->is_dead;
	result = take_record(device, data, size);
	pthread_mutex_unlock(&device->lock);
	if (was_dead)
		nanosleep(&(struct timespec){ .tv_nsec = DEAD_READ_PAUSE },
			  NULL);
	return result;
}
