"""Ranks of a parallel job, started one by one with a launcher's variables."""

import subprocess


def slurm(rank, size, tasks=None, **more):
    return {"SLURM_JOB_ID": 4711, "SLURM_STEP_ID": 2, "SLURM_PROCID": rank,
            "SLURM_STEP_NUM_TASKS": size, "SLURM_NODEID": 0,
            "SLURM_STEP_TASKS_PER_NODE": tasks or size, **more}


def start_rank(jobwatt, variables, *arguments):
    return subprocess.Popen([jobwatt.program, "run", *map(str, arguments)], cwd=jobwatt.folder,
                            env={**jobwatt.env, **{k: str(v) for k, v in variables.items()}},
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                            encoding="utf-8")


def finish(ranks):
    return "".join(rank.communicate(timeout=60)[1] for rank in ranks)
