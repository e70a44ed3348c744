/* The hosts of a platform in SimGrid's XML. */
#ifndef HANGAR_CLI_JOB_PLATFORM_XML_H
#define HANGAR_CLI_JOB_PLATFORM_XML_H

#include "cli/job/platform.h"

/* Adds them to the platform. Says what is wrong, if anything. */
bool platform_xml_list_hosts(struct platform *platform, const char *path);

#endif
