"""`hangar report`: a trace as one HTML page."""
from pathlib import Path

from .. import cli
from . import load, render


def _parser() -> cli.Parser:
    parser = cli.Parser("report", "Draw a trace as one HTML page that needs no network.")
    parser.add_argument("trace", metavar="TRACE", type=Path)
    parser.add_argument("-o", dest="output", metavar="FILE", type=Path, required=True,
                        help="Write the page here")
    parser.add_argument("--platform", metavar="NAME|FILE",
                        help="Take the times from this platform, not the trace's")
    return parser


def main(words: list[str]) -> int:
    options = _parser().parse_args(words)
    platform = [] if options.platform is None else [Path(options.platform)]
    cli.spare_inputs([options.output, options.json], [options.trace, *platform])
    with cli.staged(options.output) as draft:
        run = load.play(options.trace, options.platform)
        draft.write_text(render.page(run, options.trace.name), encoding="utf-8", errors="replace")
    cli.notice(f"wrote {options.output}. {run.times}")
    cli.write_json(options.json, {**run.result, "export": {**run.summary, "format": "html"}})
    return 0
