/* Slurm can confine each rank to its own GPUs, so only a process forked from that rank sees them.
 */
#include <unistd.h>

#include "cli/parallel/message.h"
#include "cli/parallel/node.h"
#include "source/gpu/view.h"

void annex_serve(struct session *session, int socket)
{
    struct job_processes *job = &session->sampling.context.job;
    struct error err;
    session->sampling.config.excluded |= ~gpu_source_mask();
    if (!session->folder[0] || session_open(session, &err) < 0)
        _exit(1);
    struct message message = {MESSAGE_ANNEX};
    message_send(socket, &message, NULL);
    /* Without its END the recording stays incomplete, as the node's own then is. */
    while (message_receive(socket, INT64_MAX, &message, NULL)) {
        if (message.type == MESSAGE_MEMBER) {
            job_processes_add_rank(job, message.pid);
            job_processes_add_stranger(job, message.witness);
        } else if (message.type == MESSAGE_GO) {
            session_start(session);
            message_send(socket, &(struct message){MESSAGE_READY}, NULL);
        } else if (message.type == MESSAGE_END) {
            child_limit_finish(&message.end, FINISH_PATIENCE_NS);
            session_stop(session, &message.end);
            close(session->fd);
            break;
        }
    }
    _exit(0);
}
