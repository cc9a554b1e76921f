def profiled(job, node):
    return {}
