#include "cli/ethernet/explain.h"

#include <stdio.h>

#include "base/log.h"
#include "cli/ethernet/capture_file.h"
#include "cli/ethernet/match_text.h"
#include "steering/steer.h"

static json_t *describe_match(const struct tables *tables,
			      const struct match *match,
			      const union flow_key *key)
{
	const struct rule_action *action = &match->action;
	json_t *object = json_pack("{so}", "rule",
				   tables_describe_rule(tables, match->rule));
	uint32_t fields = match->rss.fields |
			  (tables->steering->hashes[action->hash].fields &
			   IBV_RX_HASH_INNER);

	if (action->qpn)
		json_object_set_new(object, "queue", json_integer(action->qpn));
	if (action->hash)
		json_object_set_new(object, "rss",
				    json_pack("{so so sI si}", "fields",
					      hash_field_names(fields),
					      "hashed",
					      hashed_text(key, fields), "hash",
					      (json_int_t)match->rss.hash,
					      "entry", match->rss.entry));
	return object;
}

static json_t *describe_frame(const struct tables *tables, uint32_t port,
			      const struct capture_file *file)
{
	const char *drop = drop_reason_names[DROP_BAD_LENGTH];
	json_t *matches = json_array();
	struct frame_fields fields;
	struct verdict verdict;

	if (frame_length_is_valid(file->length)) {
		frame_parse(file->bytes, file->length, &fields);
		steer(tables->steering, port, DIRECTION_RECEIVE, &fields.key,
		      &verdict);
		for (uint32_t i = 0; i < verdict.count; i++)
			json_array_append_new(
				matches,
				describe_match(tables, &verdict.matches[i],
					       &fields.key));
		drop = verdict.dropped ? drop_reason_names[DROP_BY_RULE]
		       : verdict.count ? NULL
				       : drop_reason_names[DROP_NO_RULE];
	}
	return json_pack("{sI si so ss?}", "frame", (json_int_t)file->number,
			 "length", file->length, "matches", matches, "dropped",
			 drop);
}

static void print_frame(const json_t *frame)
{
	const json_t *matches = json_object_get(frame, "matches"), *match;

	printf("frame %lld, %lld bytes\n", integer_at(frame, "frame"),
	       integer_at(frame, "length"));
	for (size_t i = 0; (match = json_array_get(matches, i)); i++) {
		const json_t *rss = json_object_get(match, "rss");

		printf("  ");
		print_rule(json_object_get(match, "rule"));
		putchar('\n');
		if (rss)
			printf("    hashed %s\n"
			       "    hash 0x%08llx, entry %lld, queue %#llx\n",
			       text_at(rss, "hashed"), integer_at(rss, "hash"),
			       integer_at(rss, "entry"),
			       integer_at(match, "queue"));
	}
	if (text_at(frame, "dropped"))
		printf("  dropped: %s\n", text_at(frame, "dropped"));
}

bool explain_capture(const struct tables *tables, uint32_t port,
		     const char *path, bool as_json)
{
	struct capture_file file;
	int result;

	if (!capture_file_open(&file, path))
		return false;
	while ((result = capture_file_next(&file)) > 0) {
		json_t *frame = describe_frame(tables, port, &file);

		if (!frame) {
			log_line("memory has run out");
			break;
		}
		if (as_json)
			print_json(frame, 0);
		else
			print_frame(frame);
		json_decref(frame);
	}
	capture_file_close(&file);
	return !result;
}
