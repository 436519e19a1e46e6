#include "cli/middleware.h"

#include <stdlib.h>

#include "fabric/client.h"

const struct middleware_setting middleware_settings[] = {
	/*
	 * On an adapter without DEVX, the strong fence that newer UCX prefers
	 * READs with a key that does not exist. Older UCX lacks the variable.
	 */
	{ MIDDLEWARE_ALWAYS, "UCX_FENCE_MODE", "weak" },
	{ MIDDLEWARE_ALWAYS, "UCX_WARN_UNUSED_ENV_VARS", "n" },
	/* Ranks share a machine, where they would talk through its memory. */
	{ OPTION_MPI, "UCX_TLS", "ib,self" },
	/* Debian turns Open MPI's UCX off. */
	{ OPTION_MPI, "OMPI_MCA_pml", "ucx" },
	{ OPTION_MPI, "OMPI_MCA_btl", "self" },
	/* Only MPI_Win_allocate_shared() is left to `sm`, whose rank is 100. */
	{ OPTION_MPI, "OMPI_MCA_osc", "ucx,sm" },
	{ OPTION_MPI, "OMPI_MCA_osc_ucx_priority", "101" },
	/* There may be more simulated hosts than cores: Open MPI 4, and 5. */
	{ OPTION_MPI, "OMPI_MCA_rmaps_base_oversubscribe", "1" },
	{ OPTION_MPI, "PRTE_MCA_rmaps_default_mapping_policy",
	  ":oversubscribe" },
	/* Only this port, of the default host, reaches other machines. */
	{ MIDDLEWARE_MPI_OVER_ROCE, "UCX_NET_DEVICES", "mlx5_1:1" },
	{ MIDDLEWARE_MPI_OVER_ROCE, "UCX_IB_GID_INDEX", "3" },
	/* See kernel/sysfs/pci_link.h. */
	{ OPTION_UCX_MLX5, ENV_PCI_LINKS, "1" },
	{ 0 },
};

bool middleware_applies(const struct middleware_setting *setting,
			const struct arguments *arguments,
			const struct fabric *fabric)
{
	if (setting->option == MIDDLEWARE_MPI_OVER_ROCE)
		return arguments->option[OPTION_MPI] &&
		       roce_is_on(&fabric->roce);
	return setting->option == MIDDLEWARE_ALWAYS ||
	       arguments->option[setting->option];
}

int middleware_enter(const struct arguments *arguments,
		     const struct fabric *fabric)
{
	const char *const *option = arguments->option;

	for (const struct middleware_setting *setting = middleware_settings;
	     setting->variable; setting++)
		if (middleware_applies(setting, arguments, fabric) &&
		    setenv(setting->variable, setting->value, false))
			return -1;
	if (!option[OPTION_MPI] || option[OPTION_HOST] ||
	    roce_is_on(&fabric->roce))
		return 0;
	/* A topology's hosts have names of their own, and go by number too. */
	return setenv(ENV_HOST, fabric->origin.digest ? "%r" : "node%r", true);
}
