#include "link/census_view.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/shared_memory.h"
#include "fabric/client.h"
#include "wire/segment.h"

/* A record that changes this often while it is copied is coming or going. */
#define COPY_ATTEMPTS 4

static int map_file(int socket, struct census_view *view)
{
	struct request request = { .type = REQUEST_CENSUS,
				   .member = view->member };
	struct message_fds fds;
	struct reply reply;
	int err = daemon_call(socket, &request, NULL, &reply, &fds);

	if (err)
		return err;
	view->file = shared_memory_map(fds.fd[FD_HOME], sizeof(*view->file));
	err = errno;
	message_fds_close(&fds);
	if (view->file)
		return 0;
	/* A client may join with a home that has no census. */
	return err == EPROTO ? -ESRCH : -ENOMEM;
}

int census_survey(int socket, struct fabric *fabric, uint32_t host,
		  void (*visit)(const struct census_view *view, void *argument),
		  void *argument)
{
	uint32_t slots =
		MIN(load_acquire(&fabric->member_slots), FABRIC_MAX_MEMBERS);

	for (uint32_t slot = 0; slot < slots; slot++) {
		const struct member *member = &fabric->members[slot];
		struct census_view view = { load_acquire(&member->id) };
		int err;

		view.pid = member->pid;
		view.host = member->host;
		if (view.member == MEMBER_NONE ||
		    (host != FABRIC_NONE && view.host != host))
			continue;
		err = map_file(socket, &view);
		if (err == -ESRCH)
			continue;
		if (err)
			return err;
		memcpy(view.command, view.file->census.command,
		       sizeof(view.command) - 1);
		visit(&view, argument);
		munmap(view.file, sizeof(*view.file));
	}
	return 0;
}

static bool copy(const struct census_object *record, struct census_object *out)
{
	for (unsigned int i = 0; i < COPY_ATTEMPTS; i++) {
		union census_tag tag = { .word = load_acquire(
						 &record->tag.word) };

		if (tag.kind == CENSUS_FREE || tag.kind >= CENSUS_KIND_COUNT)
			return false;
		*out = *record;
		out->tag = tag;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (load_relaxed(&record->tag.word) == tag.word)
			return true;
	}
	return false;
}

bool census_next(const struct census_view *view, uint32_t *cursor,
		 struct census_entry *entry)
{
	const struct census *census = &view->file->census;
	uint32_t contexts = load_acquire(&census->context_end);
	uint32_t objects = load_acquire(&census->object_end);

	while (*cursor < MIN(contexts, CENSUS_CONTEXTS)) {
		entry->handle = (*cursor)++;
		if (copy(&census->contexts[entry->handle], &entry->object))
			return true;
	}
	*cursor = MAX(*cursor, CENSUS_CONTEXTS);
	while (*cursor - CENSUS_CONTEXTS < MIN(objects, CENSUS_OBJECTS)) {
		entry->handle = (*cursor)++ - CENSUS_CONTEXTS;
		if (copy(&census->objects[entry->handle], &entry->object))
			return true;
	}
	return false;
}

bool census_report_qp(const struct census_view *view,
		      const struct census_object *qp, struct qp_report *report)
{
	const struct home *home = &view->file->home;
	struct census_qp *record = &report->record;
	uint32_t offset;

	*report = (struct qp_report){ 0 };
	if (qp->slot >= CENSUS_QPS)
		return false;
	*record = view->file->census.qps[qp->slot];
	record->send_psn &= PSN_MASK;
	if (record->last_trouble >= COUNTER_STORED)
		record->last_trouble = 0;
	offset = record->receive_psn_offset;
	if (offset && offset < sizeof(*home) && offset % sizeof(uint32_t) == 0)
		report->receive_psn = load_relaxed((const uint32_t *)home +
						   offset / sizeof(uint32_t)) &
				      PSN_MASK;
	for (int way = 0; qp->slot < HOME_CELLS && way < WAY_COUNT; way++) {
		const struct traffic *placed =
			&home->placed[qp->slot].traffic[way];

		record->traffic[way].messages +=
			load_relaxed(&placed->messages);
		record->traffic[way].bytes += load_relaxed(&placed->bytes);
	}
	return record->number == qp->number;
}
