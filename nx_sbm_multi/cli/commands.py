"""What each command does."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from importlib.util import find_spec
from typing import Any

import nx_sbm_multi as sbm
from nx_sbm_multi import _progress
from nx_sbm_multi._extras import require
from nx_sbm_multi._wording import counted, time_texts
from nx_sbm_multi.cli import inputs, summary, tables
from nx_sbm_multi.cli.output import check_outputs, writing
from nx_sbm_multi.files import read_snapshots
from nx_sbm_multi.readers.sources import expand

# One such snapshot sits at the threshold of detection, and the last count is well past.
DEMO_BLOCK, DEMO_INSIDE, DEMO_ACROSS = 1_000, 6, 3
DEMO_COUNTS = (1, 2, 3, 4, 6, 8, 12)
BAR_FOR_ALL_WRONG = 80
# Sharp on a slide, and a file of a few hundred kilobytes.
PICTURE_DPI = 130


def demo(options: Namespace) -> None:
    """Partition more and more snapshots of a planted model."""
    n, a, b = DEMO_BLOCK, DEMO_INSIDE, DEMO_ACROSS
    rates = [[a / n, b / n], [b / n, a / n]]
    snapshots, truth = sbm.sample_snapshots(
        [n, n], rates, max(DEMO_COUNTS), seed=options.seed, compact=True
    )
    print(
        f"Two hidden groups of {n:,} nodes. In a snapshot a node has about {a} "
        f"edges\ninside its group and {b} across. A guess gets half the nodes wrong.\n"
        "\nsnapshots  mislabelled"
    )
    for m in DEMO_COUNTS:
        with warnings.catch_warnings(action="ignore", category=sbm.NoStructureWarning):
            labels = sbm.spectral_partition(snapshots[:m], seed=options.seed)
        error = sbm.error_rate(truth, labels)
        bar = "#" * round(BAR_FOR_ALL_WRONG * error)
        print(f"{m:9}  {error:11.2%}  {bar}".rstrip())


def partition(options: Namespace) -> None:
    """Write the community of each node."""

    def method(snapshots: sbm.Snapshots, k: int | None, seed: int) -> sbm.Fit:
        known = features = None
        if options.known:
            known = inputs.read_labels(
                options.known, snapshots.nodes, "node", options.encoding
            )
        if options.features:
            features = inputs.read_features(
                options.features, snapshots.nodes, options.encoding
            )
        return sbm.fit(snapshots, k, known=known, features=features, seed=seed)

    extras = {"levels": tables.write_levels, "overlaps": tables.write_overlaps}
    _analyse(options, method, tables.write_fit, summary.describe_fit, **extras)


def track(options: Namespace) -> None:
    """Write the community of each node in each snapshot."""
    extras = {
        name: partial(tables.write_story, name)
        for name in ("events", "regimes", "moves")
    }
    _analyse(
        options, sbm.track, tables.write_timeline, summary.describe_timeline, **extras
    )


def compare(options: Namespace) -> None:
    """Write the cluster of each snapshot."""
    if not options.groups and (options.pairs or options.nodes):
        raise ValueError(
            "--pairs and --nodes list what differs between --groups: give those"
        )

    def method(snapshots: sbm.Snapshots, k: int | None, seed: int) -> sbm.Comparison:
        groups = None
        if options.groups:
            texts = time_texts(snapshots.times)
            labels = inputs.read_labels(
                options.groups, texts, "snapshot", options.encoding
            )
            if missing := [text for text in texts if text not in labels]:
                raise ValueError(
                    f"{options.groups} has no group for the snapshot {missing[0]}"
                )
            groups = [labels[text] for text in texts]
        return sbm.compare(snapshots, groups, k=k, seed=seed)

    write, pairs, nodes = (
        partial(tables.write_comparison, x) for x in ("snapshots", "pairs", "nodes")
    )
    _analyse(
        options, method, write, summary.describe_comparison, pairs=pairs, nodes=nodes
    )


def plan(options: Namespace) -> None:
    """Say how many snapshots reach the wanted error."""
    model = options.n, options.a, options.b
    if model.count(None) != (len(model) if options.files else 0):
        raise ValueError("give either files, or all of --n, --a and --b")
    if options.files:
        snapshots, fit = _run(options, sbm.fit)
        _report(
            [
                summary.describe_input(snapshots, fit.read_as),
                *summary.describe_fit(fit, options.k),
            ]
        )
        needed, basis = (
            fit.snapshots_needed(options.error),
            f"you have {len(snapshots)}",
        )
    else:
        needed = sbm.theory.snapshots_needed(*model, options.error)
        expected = sbm.theory.expected_error(*model, needed)
        basis = f"the plain method then expects {100 * expected:.2g}%"
    print(
        f"{counted(needed, 'snapshot')} for an error of at most "
        f"{100 * options.error:g}% ({basis})."
    )


def _showing_progress() -> AbstractContextManager[None]:
    return _progress.showing(sys.stderr.isatty() and find_spec("tqdm") is not None)


def _run(options: Namespace, method: Callable[..., Any]) -> tuple[sbm.Snapshots, Any]:
    with _showing_progress():
        snapshots = read_snapshots(
            options.files,
            columns=options.columns,
            window=options.window,
            time_format=options.time_format,
            weight=options.weight or None,
            directed=options.directed,
            bipartite=options.bipartite,
            comments=options.comments,
            encoding=options.encoding,
        )
        return snapshots, method(snapshots, options.k, seed=options.seed)


def _analyse(
    options: Namespace,
    method: Callable[..., Any],
    write: Callable[..., None],
    describe: Callable[..., list[str]],
    **extras: Callable[..., None],
) -> None:
    """Run `method`; each of the `extras` writes the file that its option names."""
    table = None if str(options.output) == "-" else options.output
    further = [
        (path, x) for name, x in extras.items() if (path := getattr(options, name))
    ]
    paths = [path for path, _ in further]
    check_outputs(
        [table, *paths] if table else paths,
        options.plot,
        expand(
            [
                *options.files,
                *filter(None, map(vars(options).get, ("groups", "known", "features"))),
            ]
        ),
    )
    figure = _blank_figure(options.plot) if options.plot else None
    snapshots, result = _run(options, method)
    # No file takes its place until all are written.
    with ExitStack() as files:
        if figure is not None:
            sbm.plot.overview(snapshots, result, figure=figure)
            picture = files.enter_context(writing(options.plot))
            figure.savefig(picture, format=options.plot.suffix[1:], dpi=PICTURE_DPI)
        for path, writer in (*further, (table, write)):
            writer(files.enter_context(writing(path)), result, options.names)
    sys.stdout.flush()
    lines = [
        summary.describe_input(snapshots, getattr(result, "fit", result).read_as),
        *describe(result, options.k),
    ]
    if options.names == "safe" and hasattr(result, "nodes"):
        names = tables.cells(result.nodes, "exact")
        if changed := sum(
            map(str.__ne__, names, tables.cells(names, "safe"), strict=True)
        ):
            lines.append(
                f"Put ' before {counted(changed, 'name')} that a spreadsheet would run "
                "as a formula; --names exact leaves it out."
            )
    _report(lines)


def _blank_figure(path: Any) -> Any:
    require("seaborn", "plot")
    figure = require("matplotlib.figure", "plot").Figure(layout="constrained")
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"{path}: end the name of the plot in .png, .svg or .pdf")
    return figure


def _report(lines: list[str]) -> None:
    print(*lines, sep="\n", file=sys.stderr)
