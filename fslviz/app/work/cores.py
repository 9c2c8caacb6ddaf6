"""How many cores torch gives to the calling thread. One episode is several times quicker on one than on all."""

from functools import cache

from fslviz.app.launch import LAUNCH


@cache
def _all_cores() -> int:
    import scipy.linalg  # noqa: F401 (It has a BLAS of its own.)
    import torch
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")  # NumPy's idle threads would spin after every small product.
    return torch.get_num_threads()


def use_cores(share: float) -> None:
    """That share of them, and at least one."""
    import torch

    if not LAUNCH.shares_process:  # The user's later threads would inherit the limit.
        torch.set_num_threads(max(1, int(share * _all_cores())))
