/*
 * What the three parts of the file reader share. net_file.c takes the lines
 * and settings, records.c the nodes and their ports, and cabling.c joins the
 * ends once all are known. Errors are -errno, and print why.
 */
#pragma once

#include <errno.h>
#include <obstack.h>

#include "base/log.h"
#include "daemon/topology/topology.h"

#define BLANKS " \t\v\f"

struct place {
	const char *file;
	/* From 1. Zero for a port that no line mentions. */
	unsigned int line;
};

#define refuse_at(place, format, ...)                                          \
	refuse(-EINVAL, "%s:%u: " format, (place).file, (place).line,          \
	       ##__VA_ARGS__)

/* What a port's line says of the other end. */
struct port_claim {
	struct place place;
	/* NULL on a line that gives the port an alias. */
	const char *peer_name;
	uint64_t peer_guid;
	uint8_t peer_number;
	/*
	 * If not, the other end's width and speed count, when it states them.
	 */
	bool states_rate;
};

/* A node's name, or one of ibsim's aliases for a port. */
struct name {
	const char *text;
	struct place place;
	uint32_t node;
	/* FABRIC_NONE unless it is an alias. */
	uint32_t port;
};

/* As PortInfo has them, which is how ibsim's files give them. */
struct rate_masks {
	uint64_t width;
	uint64_t speed;
	uint64_t extended_speed;
};

#define UNSET UINT64_MAX

struct reader {
	struct topology *topology;
	struct place place;
	/* Holds the names of nodes and files until the end. */
	struct obstack strings;
	/* These two are indexed as the topology's ports and nodes. */
	struct port_claim *claims;
	struct name *names;
	struct name *aliases;
	uint32_t alias_count;
	/* A file counts each time that it is included. */
	uint32_t include_count;
	uint64_t included_bytes;
	/* The node that port lines belong to, or NULL. */
	struct node *node;

	/* Settings for the next node. The first three may be UNSET. */
	uint64_t vendor_id;
	uint64_t device_id;
	uint64_t system_image_guid;
	uint64_t switch_port_guid;
	struct guid_source {
		uint64_t base;
		uint64_t next;
		/* A line has set `next` since the last node of this type. */
		bool stated;
	} guids[NODE_ROUTER + 1];
	struct rate_masks rate;
	const char *module;
};

static inline char *skip_blanks(char *text)
{
	return text + strspn(text, BLANKS);
}

/* These take something from `*text`, after any blanks, or leave it as it is. */
bool take_char(char **text, char wanted);
/* A whole word, in either case. */
bool take_word(char **text, const char *word);
/* Base 0 is decimal, or hexadecimal after "0x". */
bool take_number(char **text, int base, uint64_t *value);
/* Returns what stands between two quotes, which it ends with a NUL; or NULL. */
char *take_quoted(char **text);

int check_rate_masks(const struct reader *reader,
		     const struct rate_masks *masks);
/* `text` is what follows the word that gives the type. */
int read_node_line(struct reader *reader, enum node_type type, char *text);
int read_port_line(struct reader *reader, char *text);

int join_cables(struct reader *reader);
