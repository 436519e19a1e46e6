#include "cli/views/report.h"

#include "base/array.h"
#include "cli/views/describe.h"
#include "cli/views/text.h"

/* Up to this many, idle hosts are shown too. */
#define FEW_HOSTS 4

static bool is_on_switch(const struct fabric *fabric, uint32_t index)
{
	const struct node *node = fabric_port_node(fabric, index);

	return node && node->type == NODE_SWITCH;
}

static double rates_of(const struct row *row, enum metric first,
		       enum metric end)
{
	double sum = 0;

	while (first < end)
		sum += row->rate[first++];
	return sum;
}

/* A switch port that faces an adapter only repeats that adapter's traffic. */
static bool is_worth_a_look(const struct fabric *fabric, const struct row *row)
{
	uint32_t peer = fabric_port(fabric, row->port)->peer;
	bool is_busy = rates_of(row, 0, METRIC_TROUBLES) > 0;

	if (row->is_open || reading_troubles(&row->reading))
		return true;
	if (is_on_switch(fabric, row->port))
		return is_busy && is_on_switch(fabric, peer);
	return is_busy || fabric->hosts.count <= FEW_HOSTS;
}

static bool is_chosen(const struct fabric *fabric, enum subject subject,
		      const struct row *row, const struct choice *choice)
{
	if (choice->ports.count)
		return row->port - choice->ports.first < choice->ports.count;
	if (subject != SUBJECT_PORTS || is_worth_a_look(fabric, row))
		return true;
	return choice->all &&
	       (fabric_port(fabric, row->port)->peer != FABRIC_NONE ||
		!is_on_switch(fabric, row->port));
}

static int by_traffic(const struct row *a, const struct row *b)
{
	return COMPARE(rates_of(b, 0, METRIC_TROUBLES),
		       rates_of(a, 0, METRIC_TROUBLES));
}

static int by_trouble(const struct row *a, const struct row *b)
{
	return COMPARE(rates_of(b, METRIC_TROUBLES, METRIC_COUNT),
		       rates_of(a, METRIC_TROUBLES, METRIC_COUNT))
		       ?: COMPARE(reading_troubles(&b->reading),
				  reading_troubles(&a->reading));
}

static int compare_rows(const void *first, const void *second, void *choice)
{
	const struct row *a = *(const struct row *const *)first;
	const struct row *b = *(const struct row *const *)second;
	enum order order = ((const struct choice *)choice)->order;
	int result = 0;

	if (order == ORDER_TRAFFIC)
		result = by_traffic(a, b) ?: by_trouble(a, b);
	else if (order == ORDER_TROUBLE)
		result = by_trouble(a, b) ?: by_traffic(a, b);
	return result ?: COMPARE(a->port, b->port) ?: COMPARE(a->number, b->number);
}

bool report_make(const struct sample *sample, const struct choice *choice,
		 struct report *report)
{
	*report = (struct report){ sample };
	for (int subject = 0; subject < SUBJECT_COUNT; subject++) {
		const struct rows *all = &sample->subjects[subject];
		const struct row **rows = calloc(all->count + 1, sizeof(*rows));
		size_t count = 0;

		if (!rows)
			return false;
		for (size_t i = 0; i < all->count; i++)
			if (is_chosen(sample->tables.fabric, subject,
				      &all->rows[i], choice))
				rows[count++] = &all->rows[i];
		qsort_r(rows, count, sizeof(*rows), compare_rows,
			(void *)choice);
		report->subjects[subject].rows = rows;
		report->subjects[subject].count = count;
	}
	return true;
}

void report_free(struct report *report)
{
	for (int subject = 0; subject < SUBJECT_COUNT; subject++)
		free(report->subjects[subject].rows);
}

json_t *report_describe(const struct report *report, enum subject subject,
			size_t index)
{
	return describe_row(report->sample, subject,
			    report->subjects[subject].rows[index]);
}

const char *report_summary(const struct watch *watch, char text[SUMMARY_SIZE])
{
	const struct sample *sample = watch->sample;
	const struct fabric *fabric = sample->tables.fabric;
	const struct rows *ports = &sample->subjects[SUBJECT_PORTS];
	double sent = 0, troubles[TROUBLE_KIND_COUNT] = { 0 };
	char amounts[1 + TROUBLE_KIND_COUNT][AMOUNT_SIZE];
	unsigned int processes = 0;

	for (size_t i = 0; i < FABRIC_MAX_MEMBERS; i++)
		processes += sample->processes[i].port_count > 0;
	for (size_t i = 0; i < ports->count; i++) {
		const struct row *row = &ports->rows[i];

		if (!is_on_switch(fabric, row->port))
			sent += row->rate[METRIC_SENT_BYTES];
		for (int kind = 0; kind < TROUBLE_KIND_COUNT; kind++)
			troubles[kind] +=
				(double)row->reading
					.total[METRIC_TROUBLES + kind];
	}
	snprintf(text, SUMMARY_SIZE,
		 "%.63s: %sb/s  hosts %u  processes %u  errors %s  retries %s  "
		 "drops %s",
		 watch->target.name, amount_text(8 * sent, " ", amounts[0]),
		 fabric->hosts.count, processes,
		 amount_text(troubles[TROUBLE_ERRORS], "", amounts[1]),
		 amount_text(troubles[TROUBLE_RETRIES], "", amounts[2]),
		 amount_text(troubles[TROUBLE_DROPS], "", amounts[3]));
	return text_clean(text);
}
