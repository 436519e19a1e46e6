/* Above the picture: the key, the route, and the cables that need a look. */
#include "cli/views/markup.h"

#define FEW_CABLES 6
#define HOPS_IN_LINE 6

static void put_key(const struct shade *shade, FILE *out)
{
	fprintf(out, "<td bgcolor=\"%s\"><font color=\"%s\">", shade->fill,
		shade->ink);
}

static void put_legend(const struct picture *picture, FILE *out)
{
	fputs("\t\t<tr><td><table border=\"0\" cellpadding=\"3\"><tr>", out);
	put_key(&load_shades[0], out);
	fputs("idle</font></td>", out);
	for (size_t step = 1; picture->busiest && step <= LOAD_STEPS; step++) {
		put_key(&load_shades[step], out);
		fputs("to ", out);
		put_load(picture,
			 (double)picture->busiest / LOAD_STEPS * (double)step,
			 out);
		fputs("</font></td>", out);
	}
	put_key(&trouble_shade, out);
	fputs("errors</font></td>", out);
	put_key(&down_shade, out);
	fputs("not ACTIVE</font></td></tr></table></td></tr>\n", out);
}

static void put_route(const struct picture *picture, FILE *out)
{
	const struct named_route *named = picture->route;
	const struct route *route = &named->route;

	fputs("\t\t<tr><td border=\"3\" color=\"" ROUTE_COLOUR "\">", out);
	for (uint32_t i = 0; i < route->cable_count; i++) {
		put_port(picture, route->egress[i], out);
		fputs((i + 1) % HOPS_IN_LINE ? " &rarr; " : " &rarr;<br/>",
		      out);
	}
	if (route->dest != named->to)
		fputs("lost on the way to ", out);
	put_port(picture, named->to, out);
	fputs("</td></tr>\n", out);
}

void put_caption(const struct picture *picture, FILE *out)
{
	uint32_t listed = 0;

	fputs("\tlabel=<<table border=\"0\">\n\t\t<tr><td><b>", out);
	put_text(picture->name, out);
	fprintf(out, "</b>: %u hosts, %u cables, ",
		picture->fabric->hosts.count, picture->cable_count);
	if (picture->seconds)
		fprintf(out, "watched for %.3g s</td></tr>\n",
			picture->seconds);
	else
		fputs("the counters' totals</td></tr>\n", out);
	put_legend(picture, out);
	if (picture->route)
		put_route(picture, out);
	for (uint32_t i = 0; i < picture->cable_count; i++) {
		const struct cable *cable = &picture->cables[i];

		if ((!cable->state && !cable->reading.troubles) ||
		    listed++ >= FEW_CABLES)
			continue;
		fprintf(out, "\t\t<tr><td><font color=\"%s\">",
			shade_of(picture, cable)->line);
		put_ends(picture, cable, out);
		put_condition(cable, out);
		fputs("</font></td></tr>\n", out);
	}
	if (listed > FEW_CABLES)
		fprintf(out, "\t\t<tr><td>and %u more</td></tr>\n",
			listed - FEW_CABLES);
	fputs("\t\t</table>>\n", out);
}
