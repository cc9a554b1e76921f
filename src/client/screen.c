#include "client/screen.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

bool screen_is_terminal(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
}

size_t screen_width(void)
{
    struct winsize window;
    uint64_t columns;
    const char *named = getenv("COLUMNS");
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col)
        return window.ws_col;
    return named && text_to_u64(named, &columns) && columns ? (size_t)columns : SIZE_MAX;
}

void screen_turn(const struct client *client, bool first)
{
    if (client->format == FORMAT_TEXT)
        fputs(screen_is_terminal() ? "\033[H\033[2J" : first ? "" : "\n", stdout);
}

int screen_follow(struct client *client, show_fn *show, const void *self)
{
    struct timespec pause = clock_timespec((int64_t)(client_number(client, OPT_INTERVAL) * 1e9));
    int rc = show(client, self, true);
    for (bool was_away = false; rc == 1 && fflush(stdout) == 0;) {
        nanosleep(&pause, NULL);
        rc = show(client, self, false);
        if (rc == -EAGAIN && !was_away)
            fprintf(stderr, "jobwatt: %s; trying on\n", client->err.text);
        was_away = rc == -EAGAIN;
        rc = was_away ? 1 : rc;
    }
    return rc < 0 ? rc : 0;
}
