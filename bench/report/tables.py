"""Markdown tables, and the figures in them."""

from collections.abc import Iterable, Sequence

from measuring import Result, Results


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, ["---"] * len(header), *rows))


def number(value: float) -> str:
    """To three digits, without an exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def milliseconds(result: Result | None) -> str:
    return "not run" if result is None else result.absent or number(1000 * result.seconds)


def mebibytes(result: Result | None) -> str:
    return "not run" if result is None else result.absent or number(result.peak_bytes / 2**20)


def ratio(slow: Result | None, fast: Result | None) -> float | None:
    return None if slow is None or fast is None or slow.absent or fast.absent else slow.seconds / fast.seconds


def times(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}x"


def fastest(results: Results, prefix: str, names: Iterable[str]) -> tuple[str, Result | None]:
    """The fastest of the cases called `prefix` followed by one of `names`."""
    known = {name: results[f"{prefix} {name}"] for name in names if f"{prefix} {name}" in results}
    measured = {name: result for name, result in known.items() if not result.absent}
    return min(measured.items(), key=lambda item: item[1].seconds) if measured else ("", None)
