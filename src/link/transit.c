#include "link/transit.h"

#include <stdlib.h>

/* Beyond these, a sender waits. */
#define QUEUE_BYTES (8ULL * MIB)
#define ALL_BYTES (64ULL * MIB)
/* How far a sender may run ahead of a rate. It covers a late wake-up. */
#define RATE_LEAD (2 * MILLISECOND)
/* How long a packet waits for others to overtake it. */
#define OVERTAKE_PATIENCE MILLISECOND
#define RETRY_TICK (50 * MICROSECOND)

struct queue {
	struct list_node node;
	struct list_node bucket_node;
	uint32_t qpn;
	struct list parcels;
	uint64_t bytes;
	/* It joins `parcels` after that many more, or at that time. */
	struct parcel *overtaken;
	uint32_t overtakers;
	uint64_t overtaken_until;
	/* When a rate lets the last one leave. */
	uint64_t last_leaves;
	bool sender_waits;
};

static struct list *bucket_of(uint32_t qpn)
{
	return &endpoint.transit_buckets[qpn % TRANSIT_BUCKETS];
}

static void destroy(struct queue *queue)
{
	list_remove(&endpoint.in_transit, &queue->node);
	list_remove(bucket_of(queue->qpn), &queue->bucket_node);
	free(queue);
}

static struct queue *find(uint32_t qpn)
{
	list_for_each(struct queue, queue, bucket_of(qpn), bucket_node)
		if (queue->qpn == qpn)
			return queue;
	return NULL;
}

bool transit_is_busy(uint32_t qpn)
{
	const struct queue *queue = find(qpn);

	return queue && queue->bytes;
}

bool transit_is_reordering(uint32_t qpn)
{
	const struct queue *queue = find(qpn);

	return queue && queue->overtaken;
}

bool transit_has_waiting(uint32_t qpn)
{
	const struct queue *queue = find(qpn);
	const struct parcel *first =
		queue ? list_first(&queue->parcels, struct parcel, node) : NULL;
	uint64_t now = clock_now();

	return first && (first->due <= now || queue->last_leaves > now);
}

uint64_t transit_limit_sleep(uint64_t duration)
{
	uint64_t next = load_relaxed(&endpoint.next_arrival);
	uint64_t now = next ? clock_now() : 0;

	return next ? MIN(duration, next - MIN(now, next)) : duration;
}

static void look_again_at(uint64_t time)
{
	if (!endpoint.next_arrival || time < endpoint.next_arrival)
		endpoint.next_arrival = time;
}

/* Says when the queue next needs a look. */
static void schedule(const struct queue *queue, uint64_t now)
{
	/* NOLINTBEGIN(*-unix.Malloc): it misses what list_remove() does. */
	const struct parcel *first =
		list_first(&queue->parcels, struct parcel, node);
	/* NOLINTEND(*-unix.Malloc) */

	if (queue->overtaken)
		look_again_at(queue->overtaken_until);
	if (first)
		look_again_at(first->due > now ? first->due : now + RETRY_TICK);
	/* An empty queue is freed at its next look. */
	if (!queue->bytes)
		look_again_at(now + RETRY_TICK);
	if (queue->sender_waits && queue->last_leaves > now + RATE_LEAD / 2)
		look_again_at(queue->last_leaves - RATE_LEAD / 2);
}

static bool has_room(const struct queue *queue, uint64_t now, uint64_t lead)
{
	return !queue->bytes || (queue->bytes < QUEUE_BYTES &&
				 endpoint.bytes_in_transit < ALL_BYTES &&
				 queue->last_leaves <= now + lead);
}

bool transit_admits(uint32_t qpn)
{
	struct queue *queue = find(qpn);
	uint64_t now;

	if (!queue)
		return true;
	now = clock_now();
	if (has_room(queue, now, RATE_LEAD))
		return true;
	queue->sender_waits = true;
	schedule(queue, now);
	return false;
}

static void discard(struct queue *queue, struct parcel *parcel)
{
	list_remove(&queue->parcels, &parcel->node);
	queue->bytes -= parcel->size;
	endpoint.bytes_in_transit -= parcel->size;
	if (parcel->release)
		parcel->release(parcel);
	free(parcel);
}

static void end_overtaking(struct queue *queue)
{
	if (queue->overtaken)
		list_append(&queue->parcels, &queue->overtaken->node);
	queue->overtaken = NULL;
}

/* Returns whether anything arrived. */
static bool deliver_due(struct queue *queue, uint64_t now)
{
	uint64_t before = queue->bytes;

	list_for_each(struct parcel, parcel, &queue->parcels, node) {
		if (parcel->due > now || !parcel->deliver(parcel))
			break;
		discard(queue, parcel);
	}
	return queue->bytes != before;
}

static struct queue *find_or_create(uint32_t qpn)
{
	struct queue *queue = find(qpn);

	if (queue)
		return queue;
	queue = calloc(1, sizeof(*queue));
	if (!queue)
		return NULL;
	queue->qpn = qpn;
	list_append(&endpoint.in_transit, &queue->node);
	list_append(bucket_of(qpn), &queue->bucket_node);
	return queue;
}

void transit_send(uint32_t qpn, struct parcel *parcel, const struct fate *fate)
{
	struct queue *queue = find_or_create(qpn);
	uint64_t now = clock_now(), planned = endpoint.next_arrival;

	if (!queue) {
		free(parcel);
		return;
	}
	parcel->node.link = NULL;
	parcel->due = fate->arrives;
	queue->bytes += parcel->size;
	endpoint.bytes_in_transit += parcel->size;
	queue->last_leaves = MAX(queue->last_leaves, fate->leaves);
	if (fate->overtakers && !queue->overtaken) {
		queue->overtaken = parcel;
		queue->overtakers = fate->overtakers;
		queue->overtaken_until =
			MAX(now, parcel->due) + OVERTAKE_PATIENCE;
	} else {
		list_append(&queue->parcels, &parcel->node);
		if (queue->overtaken && !--queue->overtakers)
			end_overtaking(queue);
	}
	deliver_due(queue, now);
	schedule(queue, now);
	/* The background thread may have planned a longer sleep. */
	if (queue->bytes && planned != endpoint.next_arrival)
		member_wake(endpoint.member, MEMBER_POLLING);
}

void transit_run(uint64_t now, void (*moved)(uint32_t qpn))
{
	if (!endpoint.next_arrival || now < endpoint.next_arrival)
		return;
	endpoint.next_arrival = 0;
	list_for_each(struct queue, queue, &endpoint.in_transit, node) {
		bool has_moved;

		if (now >= queue->overtaken_until)
			end_overtaking(queue);
		has_moved = deliver_due(queue, now);
		if (queue->sender_waits &&
		    has_room(queue, now, RATE_LEAD / 2)) {
			queue->sender_waits = false;
			has_moved = true;
		}
		if (has_moved && moved)
			moved(queue->qpn);
		if (queue->bytes)
			schedule(queue, now);
		else
			destroy(queue);
	}
}

void transit_expedite(void)
{
	list_for_each(struct queue, queue, &endpoint.in_transit, node) {
		end_overtaking(queue);
		list_for_each(struct parcel, parcel, &queue->parcels, node)
			parcel->due = 0;
		queue->last_leaves = 0;
		deliver_due(queue, 0);
		look_again_at(1);
	}
}

void transit_recall(uint32_t qpn)
{
	struct queue *queue = find(qpn);

	if (!queue)
		return;
	end_overtaking(queue);
	list_for_each(struct parcel, parcel, &queue->parcels, node)
		if (parcel->recallable)
			discard(queue, parcel);
}

void transit_destroy(void)
{
	list_for_each(struct queue, queue, &endpoint.in_transit, node) {
		end_overtaking(queue);
		list_for_each(struct parcel, parcel, &queue->parcels, node)
			discard(queue, parcel);
		destroy(queue);
	}
}
