#include "cli/link_settings.h"

#include <stdlib.h>

#include "base/log.h"
#include "cli/number.h"
#include "cli/options.h"
#include "fabric/bit_errors.h"
#include "mgmt/cable.h"
#include "mgmt/subnet.h"

const char *const fec_names[FEC_MODE_COUNT] = {
	[FEC_NONE] = "none",
	[FEC_FIRE_CODE] = "firecode",
	[FEC_REED_SOLOMON] = "rs",
	[FEC_LOW_LATENCY] = "ll-rs",
};

static bool parse_speed(const char *text, struct port_settings *settings)
{
	int speed = link_speed_by_name(text);

	settings->speed = speed;
	return speed >= 0;
}

static bool parse_width(const char *text, struct port_settings *settings)
{
	char *end;
	unsigned long lanes = strtoul(text, &end, 10);

	settings->lanes = lanes;
	return link_width_exists(lanes) && (!*end || !strcasecmp(end, "x"));
}

static bool parse_fec(const char *text, struct port_settings *settings)
{
	settings->fec = FEC_AUTOMATIC;
	for (int mode = 0; mode < FEC_MODE_COUNT; mode++)
		if (!strcasecmp(text, fec_names[mode]))
			settings->fec = mode;
	return settings->fec != FEC_AUTOMATIC || !strcasecmp(text, "auto");
}

static bool parse_ber(const char *text, struct port_settings *settings)
{
	return parse_real(text, 0, BIT_ERROR_RATE_MAX,
			  &settings->bit_error_rate);
}

static bool parse_mad_loss(const char *text, struct port_settings *settings)
{
	return parse_real(text, 0, 1, &settings->mad_loss);
}

static bool parse_attribute(const char *text, struct port_settings *settings)
{
	uint64_t value;
	bool valid = parse_whole(text, 0, UINT16_MAX, &value);

	settings->mad_attribute = value;
	return valid;
}

static bool parse_lid(const char *text, struct port_settings *settings)
{
	uint64_t value;
	bool valid = parse_whole(text, 0, LID_FIRST_MULTICAST - 1, &value);

	settings->lid = value;
	return valid;
}

static bool parse_lmc(const char *text, struct port_settings *settings)
{
	uint64_t value;
	bool valid = parse_whole(text, 0, PORT_MAX_LMC, &value);

	settings->lmc = value;
	return valid;
}

static bool parse_guid(const char *text, struct port_settings *settings)
{
	return parse_whole(text, 1, UINT64_MAX, &settings->guid);
}

static const struct key {
	const char *name;
	bool (*parse)(const char *text, struct port_settings *settings);
	const char *values;
} keys[SETTING_COUNT] = {
	[SETTING_SPEED] = { "speed", parse_speed,
			    "SDR, DDR, QDR, FDR10, FDR, EDR, HDR or NDR" },
	[SETTING_WIDTH] = { "width", parse_width, "1x, 2x, 4x, 8x or 12x" },
	[SETTING_FEC] = { "fec", parse_fec,
			  "none, firecode, rs, ll-rs or auto" },
	[SETTING_BIT_ERROR_RATE] = { "ber", parse_ber,
				     "from 0 to 0.5, such as 1e-9" },
	[SETTING_MAD_LOSS] = { "mad-loss", parse_mad_loss, "from 0 to 1" },
	[SETTING_MAD_ATTRIBUTE] = { "mad-attribute", parse_attribute,
				    "an id such as 0x15, or 0 for all" },
	[SETTING_LID] = { "lid", parse_lid, "from 0 to 49151" },
	[SETTING_LMC] = { "lmc", parse_lmc, "from 0 to 7" },
	[SETTING_GUID] = { "guid", parse_guid,
			   "a number above 0, such as 0x2c90300000010" },
};

static bool parse_word(const char *word, struct port_settings *settings)
{
	char choices[CHOICES_SIZE] = "";

	for (int i = 0; i < SETTING_COUNT; i++) {
		const struct key *key = &keys[i];
		size_t length = strlen(key->name);

		choices_add(choices, "", key->name);
		if (strncmp(word, key->name, length) != 0 ||
		    word[length] != '=')
			continue;
		settings->given |= 1U << i;
		return key->parse(word + length + 1, settings) ||
		       refuse(false, "%s must be %s, not '%s'", key->name,
			      key->values, word + length + 1);
	}
	return refuse(false, "'%s' is not KEY=VALUE with a key from %s", word,
		      choices);
}

bool link_settings_parse(char **words, struct port_settings *settings)
{
	if (!*words)
		return refuse(false, "`set` needs KEY=VALUE, as in speed=FDR");
	for (; *words; words++)
		if (!parse_word(*words, settings))
			return false;
	return true;
}
