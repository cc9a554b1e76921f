#include "agent/log.h"

int main(void)
{
    log_line("this build has no commands");
    return 1;
}
