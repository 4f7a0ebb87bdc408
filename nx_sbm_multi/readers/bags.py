"""Work on the partitions of a Dask collection, without importing Dask until then."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import networkx as nx

from nx_sbm_multi._extras import require

# A worker holds this many partial results at once; fewer means more rounds.
FAN_IN = 4


def is_dask(candidate: object) -> bool:
    """Tell whether `candidate` is a Dask collection."""
    return hasattr(candidate, "__dask_graph__") and hasattr(candidate, "npartitions")


def is_bag(candidate: object) -> bool:
    """Tell whether `candidate` is a Dask bag."""
    return is_dask(candidate) and hasattr(candidate, "pluck")


def map_partitions(bag: Any, function: Callable[[Iterable[Any]], Any]) -> Any:
    """Return a bag with the one result of `function` for each partition of `bag`."""
    count = bag.npartitions
    numbers = require("dask.bag", "dask").range(count, npartitions=count)
    return bag.map_partitions(partial(_apply, function), numbers)


def _apply(function: Any, items: Iterable[Any], numbers: Iterable[int]) -> list[Any]:
    try:
        return [function(items)]
    except nx.NetworkXError as error:
        (number,) = numbers
        raise nx.NetworkXError(f"partition {number}, {error}") from None


def tree_reduce[Part](bag: Any, combine: Callable[[Iterable[Part]], Part]) -> Part:
    """Combine the items of `bag`, one in each partition, in order on the workers."""
    return bag.reduction(_only, combine, split_every=FAN_IN).compute()


def _only[Part](items: Iterable[Part]) -> Part:
    (item,) = items
    return item
