"""Figures and targets, and their Markdown."""

from dataclasses import dataclass, field

Row = dict[str, str]


@dataclass(frozen=True)
class Target:
    name: str
    measured: float | None
    limit: float
    at_most: bool = False
    aim: float | None = None
    unit: str = "×"

    def row(self) -> Row:
        return {
            "what": self.name,
            "measured": "" if self.measured is None else self._shown(self.measured),
            "target": f"at {'most' if self.at_most else 'least'} {self._shown(self.limit)}",
            "holds": self._verdict(self.limit),
            "aim": "" if self.aim is None else f"{self._shown(self.aim)}: {self._verdict(self.aim)}",
        }

    def _shown(self, value: float) -> str:
        return f"{round(value, 2):,g}{self.unit}"

    def _verdict(self, limit: float) -> str:
        if self.measured is None:
            return "not measured"
        return "yes" if (self.measured <= limit if self.at_most else self.measured >= limit) else "**no**"


@dataclass(frozen=True)
class Result:
    method: str
    figures: list[Row]
    targets: list[Target] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        tables = [_table(rows) for rows in (self.figures, [each.row() for each in self.targets]) if rows]
        return "\n\n".join([self.method, *tables, *self.notes])


def _table(rows: list[Row]) -> str:
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    lines = [columns, ["---"] * len(columns), *([row[name] for name in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
