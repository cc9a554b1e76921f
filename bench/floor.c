/* floor PERIOD_NS TICKS FILE... */
#include "floor.h"

int main(int argc, char **argv)
{
    return read_on_deadlines(argc, argv);
}
