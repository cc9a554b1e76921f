#include "source/gpu/drm.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "source/proc_file.h"

static void find_pci(const struct sysroot *root, struct drm_card *card)
{
    char text[1024], path[PATH_MAX];
    sysroot_read_text(root, text, sizeof text, "/sys/%s/uevent", card->folder);
    const char *address = NULL;
    for (const char *line = text; *line && !address; line = proc_file_next_line(line))
        address = text_after(line, "PCI_SLOT_NAME=");
    if (!address && sysroot_path(root, path, "/sys/%s", card->folder) == 0) {
        ssize_t length = readlink(path, text, sizeof text - 1);
        text[length < 0 ? 0 : length] = '\0';
        address = strrchr(text, '/');
        address = address && strchr(address, ':') ? address + 1 : NULL;
    }
    if (address)
        snprintf(card->pci, sizeof card->pci, "%.*s", (int)strcspn(address, "\n"), address);
}

static bool is_vendors(const struct drm_vendor *vendor, const char *hwmon_name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(vendor->hwmon_names) && vendor->hwmon_names[i]; i++) {
        if (strcmp(hwmon_name, vendor->hwmon_names[i]) == 0)
            return true;
    }
    return false;
}

static void describe(const struct sysroot *root, struct drm_card *card)
{
    find_pci(root, card);
    struct text_list names;
    uint64_t minor;
    sysroot_list(root, &names, "renderD", "/sys/%s/drm", card->folder);
    bool known = names.count && text_to_u64(names.items[0] + strlen("renderD"), &minor);
    card->render_minor = known ? (int)minor : -1;
    text_list_clear(&names);

    sysroot_list(root, &names, "hwmon", "/sys/%s/hwmon", card->folder);
    for (size_t i = 0; i < names.count; i++) {
        char name[32];
        sysroot_read_text(root, name, sizeof name, "/sys/%s/hwmon/%s/name", card->folder,
                          names.items[i]);
        if (strstr(name, "_gt"))
            card->tiles++;
        else if (!card->hwmon[0])
            snprintf(card->hwmon, sizeof card->hwmon, "%s/hwmon/%s", card->folder, names.items[i]);
    }
    text_list_clear(&names);
}

/* Looks through /sys/class/drm for cardN, or through /sys/class/hwmon. */
static int search(const struct sysroot *root, const struct drm_vendor *vendor, bool by_hwmon,
                  struct drm_card **cards, size_t *count)
{
    const char *class = by_hwmon ? "hwmon" : "drm", *prefix = by_hwmon ? "hwmon" : "card";
    struct text_list names;
    int rc = sysroot_list(root, &names, prefix, "/sys/class/%s", class) == -ENOMEM ? -ENOMEM : 0;
    for (size_t i = 0; rc == 0 && i < names.count; i++) {
        struct drm_card card = {0};
        uint64_t number;
        if (!text_to_u64(names.items[i] + strlen(prefix), &number))
            continue; /* a connector, such as card0-DP-1 */
        TEXT_COPY(card.name, names.items[i]);
        snprintf(card.folder, sizeof card.folder, "class/%s/%s/device", class, card.name);
        if (by_hwmon) {
            char name[32];
            snprintf(card.hwmon, sizeof card.hwmon, "class/hwmon/%s", card.name);
            sysroot_read_text(root, name, sizeof name, "/sys/%s/name", card.hwmon);
            if (!is_vendors(vendor, name))
                continue;
        } else if (sysroot_read_u64(root, &number, "/sys/%s/vendor", card.folder) < 0 ||
                   number != vendor->pci_id) {
            continue;
        }
        describe(root, &card);
        struct drm_card *slot = ARRAY_ADD(*cards, *count);
        if (slot)
            *slot = card;
        else
            rc = -ENOMEM;
    }
    text_list_clear(&names);
    return rc;
}

static int compare_cards(const void *a, const void *b)
{
    const struct drm_card *first = a, *second = b;
    int order = strcmp(first->pci, second->pci);
    return order ? order : strverscmp(first->name, second->name);
}

int drm_list(const struct sysroot *root, const struct drm_vendor *vendor, struct drm_card **cards,
             size_t *count)
{
    *cards = NULL;
    *count = 0;
    int rc = search(root, vendor, false, cards, count);
    if (rc == 0 && !*count)
        rc = search(root, vendor, true, cards, count);
    if (*count)
        qsort(*cards, *count, sizeof **cards, compare_cards);
    return rc;
}

int drm_open_power_state(const struct sysroot *root, const struct drm_card *card)
{
    return sysroot_open(root, "/sys/%s/power/runtime_status", card->folder);
}

bool drm_is_suspended(int power_state_fd)
{
    char text[16];
    return power_state_fd >= 0 && sysroot_pread_text(power_state_fd, text, sizeof text) > 0 &&
           text_after(text, "suspend");
}
