"""What the source holds at first, and what is then written to it."""

from dataclasses import dataclass
from typing import Protocol

from lib.process import Process, Word, execute
from lib.server import Database
from lib.settings import BENCH, scaled


class Workload(Protocol):
    def fill(self, source: Database) -> None:
        """Make the tables and their first rows."""

    def write(self, source: Database) -> None:
        """Write the backlog."""


def repeat(source: Database, transactions: int, statements: str) -> None:
    """Commit PL/pgSQL statements over and over; they see the transaction's number as n."""
    source.sql("SELECT setseed(0)")
    source.sql(
        f"DO $$ BEGIN FOR n IN 1..{transactions} LOOP {statements}; COMMIT; END LOOP; END $$"
    )


def steady_writes(source: Database, script: str, rate: int, seconds: int) -> Process:
    """Start one client that runs a script from sql/ so many times a second."""
    flags: list[Word] = ["-n", "-M", "prepared", "-R", rate, "-T", seconds]
    return Process(
        source.server.bindir / "pgbench", *flags, "-f", BENCH / "sql" / script, source.url
    )


@dataclass
class Ledger:
    rows: int = scaled(400_000, least=100)
    transactions: int = scaled(5_000)

    def fill(self, source: Database) -> None:
        source.load("ledger.sql")
        source.sql(f"CALL fill({self.rows})")

    def write(self, source: Database) -> None:
        repeat(source, self.transactions, "CALL trade(inserts => 100, updates => 10, deletes => 5)")

    def changes(self) -> int:
        return self.transactions * (100 + 10 + 5)


@dataclass
class Orders:
    rows: int = scaled(600_000, least=100)
    transactions: int = scaled(3_000)

    def fill(self, source: Database) -> None:
        source.load("orders.sql")
        source.sql(f"CALL fill({self.rows})")

    def write(self, source: Database) -> None:
        repeat(source, self.transactions, f"CALL sell({self.rows})")


@dataclass
class Pgbench:
    transactions: int = scaled(100_000)

    def fill(self, source: Database) -> None:
        execute(source.server.bindir / "pgbench", "-i", "-I", "dtGp", "-s", scaled(10), source.url)
        source.sql("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")

    def write(self, source: Database) -> None:
        self.drive(source, clients=2, synchronous_commit="off")

    def drive(self, source: Database, clients: int, synchronous_commit: str = "on") -> float:
        """Run the transactions, and return the seconds that they took."""
        each = max(1, self.transactions // clients)
        flags: list[Word] = ["-n", "-M", "prepared", "--random-seed=1", "-c", clients, "-t", each]
        env = {"PGOPTIONS": f"-c synchronous_commit={synchronous_commit}"}
        return execute(source.server.bindir / "pgbench", *flags, source.url, env=env)


@dataclass
class Script:
    """A workload given as SQL: the set-up, and a transaction to repeat."""

    setup: str
    transaction: str
    transactions: int = 1

    def fill(self, source: Database) -> None:
        source.sql(self.setup)

    def write(self, source: Database) -> None:
        repeat(source, self.transactions, self.transaction)
