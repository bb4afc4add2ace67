"""Draws statements that change the rows of a table made by features.py."""

import random
import re
from dataclasses import dataclass


@dataclass
class Statements:
    chance: random.Random
    # The expression of `id` that fills each column. The table fills the other columns itself.
    filled: dict[str, str]
    # Whether `filled` has every column of the table, in order.
    is_complete: bool

    def condition(self, alias: str = "") -> str:
        number = self.chance.randrange(9)
        simple = [
            f"{alias}id % 3 = {number % 3}",
            f"{alias}id BETWEEN {number} AND {number + 2}",
            f"{alias}id IN ({number}, {number + 4}, NULL)",
            f"{alias}id NOT IN ({number}, {number + 1}, 2, 3, 7)",
            f"{alias}name LIKE '%{number}%'",
            f"{alias}name <> 'row {number}' AND {alias}id < 4",
        ]
        first, second = self.chance.sample(simple, 2)
        return self.chance.choice([first, first, f"({first}) OR ({second})", f"NOT ({first}) AND {second}"])

    def assignments(self, alias: str = "", source: str = "") -> str:
        """Sets one or two columns, from the row of `source` if there is one, or else to another row's values."""
        row = source or alias
        values = {name: re.sub(r"\bid\b", f"({row}id + 1)", value) for name, value in self.filled.items()}
        values["name"] = self.chance.choice([f"concat({row}name, '!')", "NULL", f"{row}id * 1.5", f"{alias}name"])
        values["id"] = self.chance.choice([f"{row}id + 20", f"{row}id + 0.7"])
        chosen = self.chance.sample(sorted(values), self.chance.randint(1, 2))
        return ", ".join(f"{name} = {values[name]}" for name in chosen)

    def source(self, first: int) -> str:
        values = ", ".join(f"{value} AS {name}" for name, value in self.filled.items())
        return f"SELECT {values} FROM range({first}, {first + self.chance.randint(2, 5)})"

    def insert(self) -> str:
        return f"INSERT INTO $t ({', '.join(self.filled)}) {self.source(self.chance.randrange(14))}"

    def overwrite(self) -> str:
        first = self.chance.randrange(3, 8)
        if self.is_complete and self.chance.random() < 0.8:
            return f"INSERT INTO $t REPLACE WHERE id >= {first} {self.source(first)}"
        return f"INSERT OVERWRITE $t ({', '.join(self.filled)}) {self.source(first)}"

    def update(self) -> str:
        return f"UPDATE $t SET {self.assignments()} WHERE {self.condition()}"

    def delete(self) -> str:
        return f"DELETE FROM $t WHERE ({self.condition()}) AND id % 2 = {self.chance.randrange(2)}"

    def clauses(self, when: str, alias: str, actions: list[str]) -> list[str]:
        """Every clause but the last of its kind needs a condition."""
        chosen = self.chance.sample(actions, self.chance.randint(0, len(actions)))
        conditions = [f" AND ({self.condition(alias)})" for _ in chosen]
        if chosen and "SOURCE" not in when and self.chance.random() < 0.6:
            conditions[-1] = ""
        return [f"WHEN {when}{condition} THEN {action}" for condition, action in zip(conditions, chosen, strict=True)]

    def merge(self) -> str:
        update = f"UPDATE SET {self.assignments('t.', 's.')}"
        insert = f"INSERT ({', '.join(self.filled)}) VALUES ({', '.join(f's.{name}' for name in self.filled)})"
        if self.is_complete and self.chance.random() < 0.4:
            update, insert = "UPDATE SET *", "INSERT *"
        clauses = [
            *(self.clauses("MATCHED", "t.", [update, "DELETE"]) or [f"WHEN MATCHED THEN {update}"]),
            *self.clauses("NOT MATCHED", "s.", [insert]),
            *self.clauses("NOT MATCHED BY SOURCE", "t.", [f"UPDATE SET {self.assignments('t.')}", "DELETE"]),
        ]
        # The last of these gives a row two matches.
        match = self.chance.choice(["t.id = s.id"] * 4 + ["t.id = s.id AND t.name = s.name", "t.id = s.id DIV 2"])
        source = self.source(self.chance.randrange(10))
        return f"MERGE INTO $t AS t USING ({source}) AS s ON {match} {' '.join(clauses)}"

    def draw(self, count: int) -> list[str]:
        """Draws one statement of each kind, and then any."""
        kinds = [self.update, self.merge, self.delete, self.insert, self.merge, self.overwrite]
        kinds += self.chance.choices(kinds, k=max(count - len(kinds), 0))
        return [kind() for kind in kinds[:count]]
