/* One look at a fabric's ports, QPs and steering rules, for `top`. */
#pragma once

#include "cli/ethernet/tables.h"
#include "cli/views/meter.h"
#include "link/census.h"

enum subject {
	SUBJECT_PORTS,
	SUBJECT_QPS,
	SUBJECT_FLOWS,
	SUBJECT_COUNT,
};

struct row {
	/* These two tell it from all others of its subject. */
	uint32_t member;
	/* The port's index, the QP's number or the rule's index. */
	uint32_t number;
	uint32_t port;
	struct reading reading;
	/* For each second since the sample before. */
	double rate[METRIC_COUNT];
	/* Of a port: whether a process has it open. */
	bool is_open;
	struct {
		struct address address;
		uint32_t dest_qpn;
		bool is_work_queue;
		uint8_t type;
		uint8_t state;
	} qp;
};

/* Sorted by member and number, so a port's row is at its index. */
struct rows {
	struct row *rows;
	size_t count;
};

struct process {
	/* MEMBER_NONE for a free slot. */
	uint32_t member;
	int32_t pid;
	char command[CENSUS_COMMAND_SIZE];
	uint32_t port_count;
	uint32_t ports[HOST_MAX_ADAPTERS];
};

struct sample {
	struct tables tables;
	uint64_t time;
	/* Since the sample before. */
	double seconds;
	struct rows subjects[SUBJECT_COUNT];
	/* By the member's slot. */
	struct process processes[FABRIC_MAX_MEMBERS];
	bool lacks_memory;
};

/* What `top` looks at. */
struct watch {
	struct target target;
	struct tables tables;
	/* The last one taken, or NULL. */
	struct sample *sample;
};

/* Replace the sample. Returns 0 or -errno: -EPIPE once the fabric has ended. */
int watch_sample(struct watch *watch);
void watch_forget(struct watch *watch);

/* NULL once it has gone. */
const struct process *sample_process(const struct sample *sample,
				     uint32_t member);
bool process_has_port(const struct process *process, uint32_t port);
