/* A step's follower, against an agent that is played by a thread. */
#include "unit.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "slurm/follower.h"
#include "slurm/job_file.h"
#include "slurm/say.h"

static char folder[] = "/tmp/jobwatt-follower.XXXXXX";
static struct settings settings = {.components = ALL_COMPONENTS};
static char *const prolog[] = {"SLURM_JOB_GPUS=3", NULL};
static int listen_fd;
static atomic_int delay_ms, answers;

void say(const char *format, ...)
{
    (void)format;
}

/* It gives a joule for each GPU index that the request names. */
static void *play_agent(void *unused)
{
    for (int fd; (fd = accept(listen_fd, NULL, NULL)) >= 0; close(fd)) {
        struct link_packet packet = {0};
        uint64_t index = 0;
        if (recv(fd, packet.text, sizeof packet.text - 1, 0) <= 0)
            continue;
        link_get_number(&packet, "SLURM_JOB_GPUS", &index);
        poll(NULL, 0, delay_ms);
        link_begin(&packet, "ok");
        link_add_number(&packet, "run_ns", NS_PER_S);
        link_add_number(&packet, "until_ns", NS_PER_S);
        link_add_number(&packet, "gpu_uj", index * 1000000);
        send(fd, packet.text, packet.length, MSG_NOSIGNAL);
        answers++;
    }
    return unused;
}

static double first_joules(struct follower *follower)
{
    static struct account account;
    for (int i = 0; i < 6000 && (follower_look(follower, false, &account), !account.has_run); i++)
        poll(NULL, 0, 10);
    return account.tallies[COMPONENT_GPU].joules;
}

static void a_step_that_starts_before_the_prolog_gets_its_job_later(void **state)
{
    (void)state;
    static struct follower follower = {&settings, 1, .awaits_job = true};
    assert_int_equal(follower_start(&follower), 0);
    poll(NULL, 0, 100);
    assert_int_equal(answers, 0);
    job_file_begin(settings.socket, 1, prolog);
    assert_near(first_joules(&follower), 3, 0);
    follower_stop(&follower);
    job_file_end(settings.socket, 1, prolog);
}

static void a_slow_agent_is_not_awaited_for_each_task(void **state)
{
    (void)state;
    static struct follower follower = {&settings, 2, .awaits_job = true};
    static struct account account;
    job_file_begin(settings.socket, 2, prolog);
    assert_int_equal(follower_start(&follower), 0);
    assert_near(first_joules(&follower), 3, 0);
    delay_ms = 100;
    poll(NULL, 0, 60);
    int before = answers;
    for (int task = 0; task < 64; task++)
        follower_look(&follower, true, &account);
    assert_in_range(answers - before, 0, 32);
    follower_stop(&follower);
    job_file_end(settings.socket, 2, prolog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_that_starts_before_the_prolog_gets_its_job_later),
        cmocka_unit_test(a_slow_agent_is_not_awaited_for_each_task),
    };
    struct sockaddr_un address;
    char jobs[PATH_MAX + 8];
    pthread_t thread;
    int folder_fd;
    snprintf(settings.socket, sizeof settings.socket, "%s/socket", mkdtemp(folder) ? folder : "");
    listen_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (access(folder, W_OK) < 0 || link_address(settings.socket, &address, &folder_fd) < 0 ||
        bind(listen_fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listen_fd, 16) < 0 || pthread_create(&thread, NULL, play_agent, NULL) != 0)
        return EXIT_FAILURE;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    snprintf(jobs, sizeof jobs, "%s.jobs", settings.socket);
    unlink(settings.socket);
    rmdir(jobs);
    rmdir(folder);
    return failed;
}
