"""The `holotf compare` command."""

from functools import partial
from pathlib import Path
from typing import Any

from holotf.cli.engine_runner import run_with_engine, solve_job
from holotf.cli.options import Parser, add_settings, print_json, print_message, select_options
from holotf.io.atomic import write_atomically
from holotf.io.sources import get_source_name

COMPARISON_OPTIONS = ("size", "levels", "model", "learning_rate", "iterations", "history", "seed")


def add_options(parser: Parser) -> None:
    """Add the options of `holotf compare` to `parser`."""
    parser.add_argument("picture", nargs="?", metavar="IMAGE", help="default: a sample")
    parser.add_argument("-o", "--output", type=Path, metavar="DIRECTORY", help="write figures and data here")
    parser.add_argument("--gs", action="store_true", help="add Gerchberg–Saxton, classic and accelerated")
    parser.add_argument("--sweep", action="store_true", help="also sweep the learning rate")
    parser.add_argument("--binary", action="store_true", help="the paper's Fig. 3: its binary 1280×1024 SLM")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the table as a JSON list")
    add_settings(parser, select_options(COMPARISON_OPTIONS), show_defaults=False)


def run_command(picture: str | None, output: Path | None, gs: bool, sweep: bool, as_json: bool, **options: Any) -> None:
    """Run the paper's experiment."""
    from holotf.teaching import comparison, report
    from holotf.teaching.trial import Trial

    jobs = comparison.build_experiment(picture, gs=gs, **options)
    if output:
        report.check_output_directory(output, jobs[0].request.files)
    for warning in jobs[0].target.warnings:
        print_message(warning)
    trials = [
        run_with_engine(partial(Trial.from_result, solve_job(job, comparison.get_checkpoint_interval(job))))
        for job in jobs
    ]
    swept = [
        run_with_engine(partial(Trial.from_result, solve_job(job))) for job in comparison.build_sweep(jobs) if sweep
    ]
    comparison_result = comparison.ComparisonResult(
        Path(get_source_name(picture)).name if picture else comparison.SAMPLE.capitalize(), trials, swept
    )
    if output:
        for name in report.FILES:
            write_atomically(output / name, report.render_file(name, comparison_result))
    if as_json:
        print_json(comparison.build_table(comparison_result.all_trials))
    else:
        print(
            report.format_text_table(comparison_result.all_trials),
            comparison.describe_ranking(trials),
            report.describe_provenance(comparison_result),
            sep="\n\n",
        )
