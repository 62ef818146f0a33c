/* Undoes what mail programs, editors and compressors do to a patch. */
#ifndef CLI_TARGET_MAIL_H
#define CLI_TARGET_MAIL_H

#include "cli/cli.h"

/* The text of a file and of its attachments, with LF line ends.  `name` is for messages. */
char *mail_to_text(const char *name, const char *data, size_t size);

#endif
