"""The HTML report: one file, with nothing loaded from elsewhere."""

from html import escape
from importlib.resources import files
from string import Template

from msgspec.structs import asdict

from salas_cli.loadtest.charts import chart
from salas_cli.loadtest.results import Results
from salas_cli.loadtest.tables import Table, outcome, tables, totals


def render(results: Results) -> str:
    plan = results.plan
    options = asdict(plan) | {
        "games": ", ".join(f"{game}={weight}" for game, weight in plan.games.items()),
    }
    urls = ", ".join(options.pop("urls"))
    return Template(files("salas_cli.loadtest").joinpath("report.html").read_text("utf-8")).substitute(
        outcome=outcome(results),
        status_class="good" if results.passed else "bad",
        subject=escape(f"{', '.join(plan.games)} on {urls}, {results.started_at}"),
        warnings="".join(f'<p class="warning">{escape(warning)}</p>' for warning in results.warnings),
        totals="".join(f"<p><b>{value}</b>{label}</p>" for label, value in totals(results).items()),
        charts="".join(charts(results)),
        tables="".join(map(table_html, tables(results))),
        options="".join(
            f"<div><dt>{name.replace('_', ' ')}</dt><dd>{escape(str(value))}</dd></div>"
            for name, value in options.items()
        ),
    )


def charts(results: Results) -> list[str]:
    line = results.timeline
    drawn = [
        chart(
            "Move to opponent, ms",
            {"p99": [(s.at, s.move_p99) for s in line], "p50": [(s.at, s.move_p50) for s in line]},
        ),
        chart("Moves a second", {"": [(s.at, s.moves_per_second) for s in line]}),
        chart(
            "Load", {"players": [(s.at, s.players) for s in line], "rooms": [(s.at, s.rooms) for s in line]}
        ),
        chart("The tester's busiest worker, % of a core", {"": [(s.at, 100 * s.tester_cpu) for s in line]}),
    ]
    if results.errors:
        drawn.append(chart("Errors a second", {"": [(s.at, s.errors) for s in line]}))
    if results.capacity:
        steps = [(step.rooms, step.move_p99) for step in results.capacity.steps]
        drawn.insert(0, chart("Move p99 in ms, by rooms", {"": steps}, x_unit=""))
    return drawn


def table_html(table: Table) -> str:
    def row(tag: str, cells: list[str]) -> str:
        classes = ["number" if table.is_numeric(column) else "text" for column in range(len(cells))]
        inner = (
            f'<{tag} class="{kind}">{escape(cell)}</{tag}>' for kind, cell in zip(classes, cells, strict=True)
        )
        return f"<tr>{''.join(inner)}</tr>"

    body = "".join(row("td", cells) for cells in table.rows)
    return f"<section><table>{row('th', table.columns)}{body}</table></section>"
