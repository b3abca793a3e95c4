"""Results that many questions to one fit share."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

from armaspec.results.posterior import Posterior


def once_per_posterior[Result](compute: Callable[[Posterior], Result]) -> Callable[[Posterior], Result]:
    """Keep each result as long as its posterior lives. The result must not refer to the posterior."""
    kept: WeakKeyDictionary[Posterior, Result] = WeakKeyDictionary()

    @wraps(compute)
    def remembered(posterior: Posterior) -> Result:
        if posterior not in kept:
            kept[posterior] = compute(posterior)
        return kept[posterior]

    return remembered
