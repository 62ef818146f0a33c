/* The driver, for a file that includes PostgreSQL's headers: their names clash with ours. */
#ifndef SERVER_REPLAY_H
#define SERVER_REPLAY_H

/* Runs a program, and answers on standard output as a replay binary does.  Returns NULL, or why it
 * cannot. */
const char *server_replay(const char *path);

#endif
