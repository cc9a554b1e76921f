"""Which part spends the energy? Run as: jobwatt run -- python3 regions.py"""

import jobwatt


@jobwatt.monitor()
def step(size: int) -> int:
    return sum(number * number for number in range(size))


with jobwatt.region("train"):
    print(max(step(200_000) for _ in range(5)))
