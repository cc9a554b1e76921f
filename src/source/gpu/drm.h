/* Cards as the kernel's graphics drivers show them. Nothing here wakes a card or can block. */
#pragma once

#include "base/sysroot.h"

#define DRM_FOLDER_SIZE 128

/* Folders are relative to /sys. */
struct drm_card {
    char name[32]; /* card0 */
    char folder[DRM_FOLDER_SIZE];
    char hwmon[DRM_FOLDER_SIZE]; /* the whole card's; empty if it has none */
    char pci[20];                /* empty if unknown */
    int render_minor;            /* -1 if unknown */
    unsigned tiles;              /* that have an hwmon of their own */
};

struct drm_vendor {
    unsigned pci_id;
    const char *hwmon_names[2];
};

/* Lists a vendor's cards in PCI order. The caller frees them. */
int drm_list(const struct sysroot *root, const struct drm_vendor *vendor, struct drm_card **cards,
             size_t *count);

/* The card's power state, for drm_is_suspended; negative if it has none. */
int drm_open_power_state(const struct sysroot *root, const struct drm_card *card);

/* Reading the sensors of a card that the kernel has switched off would switch it on. */
bool drm_is_suspended(int power_state_fd);
