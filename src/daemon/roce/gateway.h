/*
 * The gateway: a thread of the daemon that is a member like any other. It turns
 * the socket's packets into segments, and puts them in their QPs' rings.
 */
#pragma once

/*
 * It joins the fabric in `directory` once the daemon serves. Each MAD for QP 1
 * is written to `mad_socket` as a struct mad_packet. Prints why it failed.
 */
int gateway_start(int socket, int mad_socket, const char *directory);
