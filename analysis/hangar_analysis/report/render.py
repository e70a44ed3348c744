"""Fills in the page. Everything is escaped but our own script and style, and the page's policy lets
nothing else run or load."""
import base64
import hashlib
from pathlib import Path

import jinja2
from markupsafe import Markup

from . import pack, tables, wait_graph, words
from .load import Run, as_list, as_text

PAGE = Path(__file__).parent / "page"
SCRIPTS = ("format", "data", "view", "surface", "lanes", "arrows", "timeline", "overview", "series",
           "matrix", "main")


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(PAGE), autoescape=True,
                                     undefined=jinja2.StrictUndefined, trim_blocks=True,
                                     lstrip_blocks=True)
    environment.filters.update(duration=words.duration, text=as_text)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _script() -> str:
    return '"use strict";\n' + "\n".join((PAGE / f"{name}.js").read_text("utf-8")
                                         for name in SCRIPTS)


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def page(run: Run, trace_name: str) -> str:
    script, style = _script(), (PAGE / "style.css").read_text("utf-8")
    return _environment().get_template("page.html").render(
        run=run, trace_name=trace_name, hints=as_list(run.result.get("hints")),
        graph=wait_graph.build(run.result), box=(wait_graph.BOX_WIDTH, wait_graph.BOX_HEIGHT),
        figures=tables.figures(run), costs=tables.costs(run), facts=tables.facts(run),
        kinds=pack.KINDS, data=pack.data(run), script=Markup(script), style=Markup(style),
        script_hash=_hash(script), style_hash=_hash(style))
