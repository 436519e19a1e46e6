#include "link/capture.h"

#include <errno.h>
#include <net/ethernet.h>
#include <sys/mman.h>

#include "base/futex.h"
#include "base/log.h"
#include "base/shared_memory.h"
#include "link/envelope.h"

#define READER_PATIENCE SECOND
#define ROOM_TICK (50 * MICROSECOND)
/* The reader looks by itself now and then, and is woken only for this much. */
#define WAKE_BYTES (CAPTURE_LANE_SIZE / 8)

_Static_assert(CAPTURE_LANES == FABRIC_MAX_MEMBERS + 1, "one for each");

uint8_t *capture_map_lane(int fd, uint32_t lane)
{
	void *records = mmap(NULL, CAPTURE_LANE_SIZE, PROT_READ | PROT_WRITE,
			     MAP_SHARED, fd, (off_t)capture_lane_offset(lane));

	if (records == MAP_FAILED)
		return NULL;
	madvise(records, CAPTURE_LANE_SIZE, MADV_DONTFORK);
	return records;
}

static void close_outlet(struct capture_outlet *outlet)
{
	if (outlet->area)
		munmap(outlet->area, sizeof(*outlet->area));
	if (outlet->records)
		munmap(outlet->records, CAPTURE_LANE_SIZE);
	*outlet = (struct capture_outlet){ 0 };
}

static void open_outlet(const struct capture_writer *writer,
			struct capture_outlet *outlet, uint32_t id)
{
	int fd = id ? writer->open(id) : -ENOENT;
	int err = -fd;

	close_outlet(outlet);
	outlet->id = id;
	if (fd >= 0) {
		outlet->area = shared_memory_map(fd, sizeof(*outlet->area));
		outlet->records = capture_map_lane(fd, writer->lane);
		err = errno;
		syscall(SYS_close, fd);
	}
	if (!outlet->area && err != ENOENT && err != EIO)
		explain("a capture misses this process's packets: %s",
			strerror(err));
}

static uint32_t current_id(const struct capture_writer *writer, size_t index)
{
	return load_acquire(&writer->fabric->captures.entries[index].id);
}

void capture_release(struct capture_writer *writer, bool all)
{
	for (size_t i = 0; i < CAPTURES_MAX; i++)
		if (writer->outlets[i].id &&
		    (all || writer->outlets[i].id != current_id(writer, i)))
			close_outlet(&writer->outlets[i]);
}

void capture_begin(struct capture_writer *writer, uint32_t captures)
{
	for_each_bit(i, captures) {
		struct capture_outlet *outlet = &writer->outlets[i];
		uint32_t id = current_id(writer, i);

		if (unlikely(outlet->id != id))
			open_outlet(writer, outlet, id);
		if (outlet->area)
			store_relaxed(
				&outlet->area->lanes[writer->lane].busy_since,
				clock_now());
	}
}

static void wake_reader(struct capture_area *area)
{
	if (load_relaxed(&area->asleep) && exchange(&area->asleep, 0))
		futex_wake(&area->asleep);
}

/* Whether the lane can be written up to position `end`. */
static bool await_room(struct capture_writer *writer, size_t index,
		       uint64_t end)
{
	struct capture_outlet *outlet = &writer->outlets[index];
	struct capture_area *area = outlet->area;
	uint64_t tail, last_tail = UINT64_MAX, since = 0;
	uint32_t never_woken = 0;

	while (end - (tail = load_acquire(&area->lanes[writer->lane].tail)) >
	       CAPTURE_LANE_SIZE) {
		if (outlet->stalled_at == tail + 1 ||
		    load_relaxed(&area->closed) ||
		    outlet->id != current_id(writer, index))
			return false;
		if (tail != last_tail)
			since = clock_now();
		else if (clock_now() - since > READER_PATIENCE)
			outlet->stalled_at = tail + 1;
		last_tail = tail;
		wake_reader(area);
		futex_wait(&never_woken, 0, ROOM_TICK);
	}
	if (end - tail >= WAKE_BYTES)
		wake_reader(area);
	return true;
}

static bool append(struct capture_writer *writer, size_t index,
		   const struct capture_record *record,
		   const struct buffer *payload, uint32_t offset)
{
	const struct capture_outlet *outlet = &writer->outlets[index];
	struct capture_lane *lane = &outlet->area->lanes[writer->lane];
	uint32_t length = record->segment.length;
	uint32_t size = capture_record_size(length);
	uint64_t head = load_relaxed(&lane->head) / CACHE_LINE * CACHE_LINE;
	uint32_t place = head % CAPTURE_LANE_SIZE;
	uint32_t to_end = CAPTURE_LANE_SIZE - place;
	uint32_t padding = size > to_end ? to_end : 0;
	struct capture_record *copy;

	if (!outlet->records || length > CAPTURE_PAYLOAD_MAX ||
	    !await_room(writer, index, head + padding + size))
		return false;
	copy = (struct capture_record *)(outlet->records + place);
	if (padding) {
		copy->size = padding;
		copy->kind = CAPTURED_PADDING;
		copy = (struct capture_record *)outlet->records;
	}
	*copy = *record;
	copy->size = size;
	copy->time = lane->busy_since;
	buffer_gather(payload, offset, length, (uint8_t *)(copy + 1));
	store_release(&lane->head, head + padding + size);
	return true;
}

void capture_put(struct capture_writer *writer, uint32_t captures,
		 const struct capture_record *record,
		 const struct buffer *payload, uint32_t offset)
{
	for_each_bit(i, captures) {
		struct capture_area *area = writer->outlets[i].area;
		struct capture_lane *lane;

		if (!area)
			continue;
		lane = &area->lanes[writer->lane];
		if (record && !append(writer, i, record, payload, offset))
			add_relaxed(&lane->dropped,
				    segment_packets(&record->segment));
		store_release(&lane->busy_since, 0);
	}
}

void capture_show(struct capture_writer *writer, uint32_t captures,
		  const struct capture_record *record,
		  const struct buffer *payload, uint32_t offset)
{
	capture_begin(writer, captures);
	capture_put(writer, captures, record, payload, offset);
}

void capture_show_frame(struct capture_writer *writer, uint32_t captures,
			const struct buffer *frame, bool corrupted)
{
	struct capture_record record = {
		.kind = CAPTURED_FRAME,
		.corrupted = corrupted,
		.segment = { .service = SERVICE_RAW, .length = frame->length },
	};

	capture_show(writer, captures, &record, frame, 0);
}

uint32_t captures_at_sender(const struct fabric *fabric, uint32_t captures,
			    uint32_t source, uint32_t dest)
{
	for_each_bit(i, captures)
		if (source == dest || source == FABRIC_NONE ||
		    fabric->captures.entries[i].port != source)
			captures &= ~(1U << i);
	return captures;
}

APART void capture_show_arrival(struct capture_writer *writer, uint32_t port,
				const struct grh_fields *network,
				uint16_t udp_port, uint16_t id,
				const uint8_t *packet, uint32_t size)
{
	uint32_t cables[2];
	struct passage passage =
		passage_between(writer->fabric, FABRIC_NONE, port, cables);
	struct envelope envelope = { .network = *network };
	uint8_t headers[ETH_HLEN + ROCE_HEADERS_MAX];
	struct buffer frame;

	envelope_find_macs(&envelope, NULL, fabric_port(writer->fabric, port));
	buffer_set(&frame, headers,
		   envelope_build_roce(&envelope, udp_port, id, size, headers),
		   0);
	buffer_append(&frame, (uint8_t *)packet, size, 0);
	capture_show_frame(writer, captures_along(writer->fabric, &passage),
			   &frame, false);
}
