#include "base/log_limit.h"

#include <stdio.h>

#include "base/hash.h"

/* With ':' and '.', so that a GID or an address is one word. */
static bool may_be_in_number(char letter)
{
	return (letter >= '0' && letter <= ':') ||
	       (letter >= 'a' && letter <= 'f') || letter == 'x' ||
	       letter == '.';
}

/* A word counts as a number once it is seen to have a digit. */
static uint64_t hash_text(const char *text, bool with_numbers)
{
	uint64_t hash = HASH_START, before_word = hash;

	for (; *text; text++) {
		if (!with_numbers && *text >= '0' && *text <= '9') {
			hash = before_word;
			while (may_be_in_number(text[1]))
				text++;
			continue;
		}
		hash = hash_add(hash, text, 1);
		if (!may_be_in_number(*text))
			before_word = hash;
	}
	return hash;
}

static void end_window(struct log_limit *limit, struct log_shape *shape)
{
	if (shape->left_out)
		limit->report(shape->kind, shape->left_out,
			      limit->examples[shape - limit->shapes]);
	*shape = (struct log_shape){ 0 };
}

bool log_limit_expire(struct log_limit *limit, uint64_t now)
{
	bool pending = false;

	for (size_t i = 0; i < LOG_SHAPES; i++) {
		struct log_shape *shape = &limit->shapes[i];

		if (shape->text_count && now >= shape->since + LOG_WINDOW)
			end_window(limit, shape);
		pending |= shape->left_out > 0;
	}
	return pending;
}

/* A new shape takes the place of the oldest. Unused ones date from 0. */
static struct log_shape *find_shape(struct log_limit *limit, uint64_t hash,
				    uint64_t now)
{
	struct log_shape *oldest = limit->shapes;

	for (size_t i = 0; i < LOG_SHAPES; i++) {
		struct log_shape *shape = &limit->shapes[i];

		if (shape->text_count && shape->hash == hash)
			return shape;
		if (shape->since < oldest->since)
			oldest = shape;
	}
	end_window(limit, oldest);
	oldest->hash = hash;
	oldest->since = now;
	return oldest;
}

static bool take_allowance(struct log_shape *shape, const char *text)
{
	unsigned int repeats = 0;
	uint64_t hash;

	if (shape->text_count == LOG_SHAPE_LINES)
		return false;
	hash = hash_text(text, true);
	for (unsigned int i = 0; i < shape->text_count; i++)
		repeats += shape->texts[i] == hash;
	if (repeats == LOG_SAME_LINES)
		return false;
	shape->texts[shape->text_count++] = hash;
	return true;
}

bool log_limit_admit(struct log_limit *limit, unsigned int kind,
		     const char *text, uint64_t now)
{
	struct log_shape *shape;

	log_limit_expire(limit, now);
	shape = find_shape(limit, hash_text(text, false), now);
	shape->kind = kind;
	if (take_allowance(shape, text))
		return true;
	if (!shape->left_out++)
		snprintf(limit->examples[shape - limit->shapes], LOG_TEXT_SIZE,
			 "%s", text);
	return false;
}
