/* A library that was built against something newer than the node has. */
int nowhere_defined(void);

int unbound_call(void)
{
    return nowhere_defined();
}
