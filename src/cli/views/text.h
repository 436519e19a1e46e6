/* Words and numbers as `top` and `graph` show them. */
#pragma once

#include "cli/port_name.h"

#define AMOUNT_SIZE 16
#define PORT_LABEL_SIZE (PORT_NAME_SIZE + 8)

/* Text is then UTF-8; but ASCII for a terminal whose locale is not UTF-8. */
void text_use_locale(bool for_terminal);

/* Each byte that is no part of a printable character becomes '?'. */
char *text_clean(char *text);
/* How many columns clean text takes. */
int text_width(const char *text);
/* How many of its bytes fit in `columns`. */
int text_fit(const char *text, int columns);

/* Three digits at most, and a prefix behind `gap`: "38.2G". Returns `text`. */
const char *amount_text(double amount, const char *gap, char text[AMOUNT_SIZE]);

/* Its description, or its GUID where that does not tell it from others. */
const char *node_label(const struct fabric *fabric, const struct node *node,
		       char label[NODE_DESCRIPTION_SIZE]);
/* As port_name(), but a switch goes by its label. Both give clean text. */
const char *port_label(const struct fabric *fabric, uint32_t port,
		       char label[PORT_LABEL_SIZE]);

/* The value of --interval, in nanoseconds; or 0 after a line that says why. */
uint64_t interval_parse(const char *text);
