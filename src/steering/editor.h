/* Changing the steering tables. Only the daemon does. Errors are -errno. */
#pragma once

#include "base/slots.h"
#include "fabric/model.h"
#include "steering/steering.h"

/* Zeroed, with `steering` set to zeroed memory, it is ready. */
struct steering_editor {
	struct steering *steering;
	/* Each slot holds its owner's id. Slot n is entry n + 1. */
	struct slots owners[RESOURCE_COUNT];
	struct slots groups;
	/* How many resources the member in each slot has. */
	uint32_t owned[FABRIC_MAX_MEMBERS];
};

/* A cleared hash, counter or TAP place: its index, or -ENOMEM. */
int steering_claim(struct steering_editor *editor, uint32_t member,
		   enum steering_resource resource);
/* The rule's index; -EEXIST when one with its match acts otherwise. */
int steering_add_rule(struct steering_editor *editor, uint32_t member,
		      const struct flow_rule *wanted);
/* Any resource. -ENOENT unless `member` has it. */
int steering_release(struct steering_editor *editor, uint32_t member,
		     enum steering_resource resource, uint32_t index);
void steering_forget_member(struct steering_editor *editor, uint32_t member);
