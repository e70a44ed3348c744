/* Scratch folders. */
#ifndef HANGAR_TRACES_FOLDER_H
#define HANGAR_TRACES_FOLDER_H

/* As `rm -r`: it follows no link. */
void folder_remove(const char *path);

#endif
