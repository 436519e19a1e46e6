#pragma once

/* Add the traffic that this process has not yet counted to the ports. */
void engine_publish_counters(void);
