#include "cli/blueprint.h"

#include "base/log.h"
#include "cli/command.h"
#include "cli/number.h"
#include "daemon/topology/generate.h"
#include "daemon/topology/net_file.h"

#define ADVICE                                                                 \
	"end it with `softhca down --fabric %s`, or use --private or "         \
	"another --fabric"

int blueprint_load(struct blueprint *blueprint,
		   const struct arguments *arguments)
{
	const char *name = arguments->option[OPTION_TOPOLOGY];
	const char *count = arguments->option[OPTION_ADAPTERS];
	bool generated = name && topology_is_generated(name);
	uint64_t adapters = generated;
	int status;

	*blueprint = (struct blueprint){ .fd = -1,
					 .sm = arguments->option[OPTION_SM] };
	if (count && !parse_whole(count, 1, HOST_MAX_ADAPTERS, &adapters))
		return refuse(EXIT_USAGE,
			      "--adapters must be from 1 to %d, not '%s'",
			      HOST_MAX_ADAPTERS, count);
	if (count && !generated)
		return refuse(EXIT_USAGE, "--adapters goes with --topology "
					  "fat-tree:HOSTS or torus:XxYxZ");
	status = roce_options_read(arguments, &blueprint->roce);
	if (status || !name)
		return status;
	blueprint->fd = topology_create(&blueprint->topology);
	if (blueprint->fd < 0)
		return EXIT_FAILURE;
	if (generated && topology_generate(blueprint->topology, name, adapters))
		return EXIT_USAGE;
	if (!generated && net_file_read(blueprint->topology, name))
		return EXIT_FAILURE;
	topology_finish(blueprint->topology, name, adapters);
	return 0;
}

bool blueprint_has_builtin_sm(const struct blueprint *blueprint)
{
	return !blueprint->sm || strcmp(blueprint->sm, "none") != 0;
}

static bool sm_fits(const struct blueprint *blueprint,
		    const struct fabric *fabric)
{
	return !blueprint->sm || blueprint_has_builtin_sm(blueprint) ==
					 (fabric->sm_node != FABRIC_NONE);
}

static bool roce_fits(const struct blueprint *blueprint,
		      const struct fabric *fabric)
{
	return !blueprint->roce.interface_index ||
	       !memcmp(&blueprint->roce, &fabric->roce.settings,
		       sizeof(blueprint->roce));
}

bool blueprint_fits(const struct blueprint *blueprint,
		    const struct fabric *fabric)
{
	return sm_fits(blueprint, fabric) && roce_fits(blueprint, fabric) &&
	       (!blueprint->topology ||
		blueprint->topology->origin.digest == fabric->origin.digest);
}

void blueprint_report_misfit(const struct blueprint *blueprint,
			     const struct fabric *fabric, const char *name)
{
	const struct fabric_origin *origin = &fabric->origin;
	const int size = sizeof(origin->topology);

	if (!sm_fits(blueprint, fabric))
		log_line("fabric '%s' is running with --sm %s: " ADVICE, name,
			 fabric->sm_node == FABRIC_NONE ? "none" : "builtin",
			 name);
	else if (!roce_fits(blueprint, fabric))
		log_line("fabric '%s' is running with %s: " ADVICE, name,
			 roce_is_on(&fabric->roce) ? "another --roce or --allow"
						   : "no --roce",
			 name);
	else if (!origin->digest)
		log_line("fabric '%s' is running with no --topology: " ADVICE,
			 name, name);
	else if (origin->adapters)
		log_line("fabric '%s' is running with --topology %.*s "
			 "--adapters %u: " ADVICE,
			 name, size, origin->topology, origin->adapters, name);
	else
		log_line("fabric '%s' is running with another --topology, read "
			 "from %.*s: " ADVICE,
			 name, size, origin->topology, name);
}
