#include "cli/views/sample.h"

#include <errno.h>

#include "base/array.h"
#include "base/clock.h"
#include "cli/views/text.h"
#include "link/census_view.h"

static void add_row(struct sample *sample, enum subject subject,
		    const struct row *row)
{
	struct rows *list = &sample->subjects[subject];
	struct row *rows =
		array_make_room(list->rows, list->count, sizeof(*rows));

	sample->lacks_memory |= !rows;
	if (!rows)
		return;
	list->rows = rows;
	rows[list->count++] = *row;
}

static void add_ports(struct sample *sample)
{
	const struct fabric *fabric = sample->tables.fabric;

	for (uint32_t i = 0; fabric_port(fabric, i); i++)
		add_row(sample, SUBJECT_PORTS,
			&(struct row){
				.number = i,
				.port = i,
				.reading = meter_read_port(fabric, i),
			});
}

static void add_qp(struct sample *sample, const struct census_view *view,
		   const struct census_object *object)
{
	struct qp_report report;
	const struct census_qp *record = &report.record;
	const struct traffic *traffic = record->traffic;
	struct row row;

	if (!census_report_qp(view, object, &report))
		return;
	row = (struct row){
		.member = view->member,
		.number = object->number,
		.port = object->port,
		.reading.total = {
			[METRIC_SENT_BYTES] = traffic[WAY_OUT].bytes,
			[METRIC_RECEIVED_BYTES] = traffic[WAY_IN].bytes,
			[METRIC_SENT] = traffic[WAY_OUT].messages,
			[METRIC_RECEIVED] = traffic[WAY_IN].messages,
		},
		.qp = { record->address, record->dest_qpn,
			object->tag.kind == CENSUS_WQ, object->tag.type,
			record->state },
	};
	for (int kind = 0; kind < TROUBLE_KIND_COUNT; kind++)
		row.reading.total[METRIC_TROUBLES + kind] =
			record->troubles[kind];
	if (record->last_trouble)
		row.reading.cause = counter_infos[record->last_trouble].name;
	add_row(sample, SUBJECT_QPS, &row);
}

bool process_has_port(const struct process *process, uint32_t port)
{
	for (uint32_t i = 0; i < process->port_count; i++)
		if (process->ports[i] == port)
			return true;
	return false;
}

static void add_context(struct sample *sample, struct process *process,
			uint32_t port)
{
	const struct rows *ports = &sample->subjects[SUBJECT_PORTS];

	if (port >= ports->count || process_has_port(process, port) ||
	    process->port_count == ARRAY_SIZE(process->ports))
		return;
	process->ports[process->port_count++] = port;
	ports->rows[port].is_open = true;
}

static void add_member(const struct census_view *view, void *argument)
{
	struct sample *sample = argument;
	struct process *process = &sample->processes[member_slot(view->member)];
	struct census_entry entry;

	*process = (struct process){ view->member, view->pid };
	text_clean(strcpy(process->command, view->command));
	for (uint32_t cursor = 0; census_next(view, &cursor, &entry);) {
		enum census_kind kind = entry.object.tag.kind;

		if (kind == CENSUS_CONTEXT)
			add_context(sample, process, entry.object.port);
		else if (kind == CENSUS_QP || kind == CENSUS_WQ)
			add_qp(sample, view, &entry.object);
	}
}

static void add_flows(struct sample *sample)
{
	const struct steering *steering = sample->tables.steering;
	uint32_t extent = load_acquire(&steering->extent[RESOURCE_RULE]);

	for (uint32_t i = 1; i < MIN(extent, STEERING_RULES); i++) {
		uint32_t group = load_relaxed(&steering->rules[i].group);

		if (group)
			add_row(sample, SUBJECT_FLOWS,
				&(struct row){
					.member =
						steering->rule_rests[i].member,
					.number = i,
					.port = steering->groups
							[group %
							 STEERING_GROUPS]
								.port,
					.reading.total[METRIC_RECEIVED] =
						tally_read(
							&steering->rule_hits[i]
								 .frames),
				});
	}
}

static int compare_identities(const void *first, const void *second)
{
	const struct row *a = first, *b = second;

	return COMPARE(a->member, b->member) ?: COMPARE(a->number, b->number);
}

static const struct row *find_row(const struct rows *list, size_t likely,
				  const struct row *like)
{
	if (likely < list->count &&
	    !compare_identities(like, &list->rows[likely]))
		return &list->rows[likely];
	return list->count ? bsearch(like, list->rows, list->count,
				     sizeof(*like), compare_identities)
			   : NULL;
}

/* What the sample before did not have has started from zero since. */
static void find_rates(struct rows *now, const struct rows *before,
		       double seconds)
{
	for (size_t i = 0; i < now->count; i++) {
		struct row *row = &now->rows[i];
		const struct row *old = find_row(before, i, row);

		for (int metric = 0; metric < METRIC_COUNT; metric++)
			row->rate[metric] =
				(double)meter_rise(
					old ? old->reading.total[metric] : 0,
					row->reading.total[metric]) /
				seconds;
	}
}

void watch_forget(struct watch *watch)
{
	for (int subject = 0; watch->sample && subject < SUBJECT_COUNT;
	     subject++)
		free(watch->sample->subjects[subject].rows);
	free(watch->sample);
	watch->sample = NULL;
}

int watch_sample(struct watch *watch)
{
	const struct sample *before = watch->sample;
	struct sample *sample;
	int err;

	if (target_has_ended(&watch->target, 0))
		return -EPIPE;
	sample = calloc(1, sizeof(*sample));
	if (!sample)
		return -ENOMEM;
	sample->tables = watch->tables;
	sample->time = clock_now();
	if (before)
		sample->seconds =
			(double)(sample->time - before->time) / SECOND;
	add_ports(sample);
	add_flows(sample);
	err = census_survey(watch->target.socket, watch->tables.fabric,
			    FABRIC_NONE, add_member, sample);
	for (int subject = 0; subject < SUBJECT_COUNT; subject++) {
		struct rows *list = &sample->subjects[subject];

		/* Ports were added in order. */
		if (list->count && subject != SUBJECT_PORTS)
			qsort(list->rows, list->count, sizeof(struct row),
			      compare_identities);
		if (before)
			find_rates(list, &before->subjects[subject],
				   sample->seconds);
	}
	watch_forget(watch);
	watch->sample = sample;
	return sample->lacks_memory ? -ENOMEM : err;
}

const struct process *sample_process(const struct sample *sample,
				     uint32_t member)
{
	const struct process *process = &sample->processes[member_slot(member)];

	return member != MEMBER_NONE && process->member == member ? process
								  : NULL;
}
