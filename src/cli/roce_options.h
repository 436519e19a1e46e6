/* What --roce and --allow ask for. */
#pragma once

#include "cli/options.h"
#include "fabric/roce.h"

#define ROCE_OPTIONS (TAKES(ROCE) | TAKES(ALLOW))

/* Returns 0, or the command's exit status after a line that says why. */
int roce_options_read(const struct arguments *arguments,
		      struct roce_settings *settings);

#define ROCE_WORDS (1 + ROCE_MAX_SUBNETS)

struct roce_words {
	char word[ROCE_WORDS][64];
};

/* The options that give these settings again. Returns how many there are. */
size_t roce_options_write(const struct roce_settings *settings,
			  struct roce_words *words);
