/* In the guest: runs one client's command. */
#ifndef HANGAR_CLI_GUEST_SESSION_H
#define HANGAR_CLI_GUEST_SESSION_H

/* The caller is the first process of new process and mount namespaces, so that all which the
 * command leaves behind ends with it. Returns when the command or the client has gone. */
void session_serve(int line);

#endif
