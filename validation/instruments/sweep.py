"""Running a trial over cells and seeds: in parallel, and resumably."""

from math import ceil

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

# A batch is one joblib task and one file, so an interruption loses little work.
BATCH_SEEDS = 25


def sweep(trial, design, base_seed=0, *, store=None):
    """Return one row of ``trial(cell, rng)`` for each sample of `design`.

    `design` maps each cell to its number of seeds, and ``joblib.parallel_config``
    chooses the workers. With `store`, a directory for this trial, finished batches are
    saved and not run again, and progress is shown.
    """
    most = max(design.values())
    # A small design is halved, so that it too keeps two workers busy.
    step = BATCH_SEEDS if store else ceil(most / 2 / ceil(most / 2 / BATCH_SEEDS))
    batches = [
        (cell, base_seed, range(first, min(first + step, seeds)))
        for first in range(0, most, step)
        for cell, seeds in design.items()
        if first < seeds
    ]
    done = {}
    if store:
        store.mkdir(parents=True, exist_ok=True)
        done = {
            batch: pd.read_csv(path)
            for batch in batches
            if (path := store / _file_name(*batch)).exists()
        }
    waiting = [batch for batch in batches if batch not in done]
    results = Parallel(return_as="generator")(
        delayed(_run)(trial, *batch) for batch in waiting
    )
    with tqdm(
        total=len(batches), initial=len(done), unit="batch", disable=not store
    ) as bar:
        for rows, batch in zip(results, waiting, strict=True):
            done[batch] = rows
            if store:
                _save(rows, store / _file_name(*batch))
            bar.update()
    return pd.concat([done[batch] for batch in batches], ignore_index=True)


def _run(trial, cell, base_seed, seeds):
    rows = [
        {**cell._asdict(), "seed": seed, **trial(cell, cell.rng(base_seed, seed))}
        for seed in seeds
    ]
    return pd.DataFrame(rows).astype({"a": float, "b": float})


def _file_name(cell, base_seed, seeds):
    return "-".join(map(str, [base_seed, *cell, seeds.start, seeds.stop])) + ".csv"


def _save(rows, path):
    # Renaming is atomic, so a file that exists is whole.
    partial = path.with_suffix(".partial")
    rows.to_csv(partial, index=False)
    partial.replace(path)
