"""From the commit of a live million-row update to its being visible on the target."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

from lib.contenders import BUILT_IN, PUBLISH, Job, subscription
from lib.process import wait_until
from lib.results import Row, alternate, times_better
from lib.server import Database, Server, servers

from benchmarks.catchup_bulk import BULK

STREAMS = "SELECT FROM pg_stat_replication WHERE state = 'streaming'"


def delay(source: Database, target: Database) -> float:
    wait_until(lambda: source.finds(STREAMS), "the stream")
    source.sql("UPDATE accounts SET holder = 'first' WHERE id = 1")
    wait_until(lambda: target.finds("SELECT FROM accounts WHERE id = 1 AND holder = 'first'"), "it")
    source.sql(BULK.transaction)
    start = time.monotonic()
    wait_until(lambda: target.finds("SELECT FROM accounts WHERE id = 1 AND balance = 1"), "it")
    return time.monotonic() - start


def measure(sources: Server, targets: Server, ours: bool) -> float:
    with sources.database("source", "filled") as source:
        source.sql(PUBLISH)
        with targets.database("target", "template0" if ours else "filled") as target:
            if ours:
                Job(source, target.url).copy()
            else:
                source.sql("SELECT pg_create_logical_replication_slot('bench', 'pgoutput')")
            target.settle()
            with ExitStack() as following:
                if ours:
                    following.enter_context(Job(source, target.url).start())
                else:
                    following.enter_context(subscription(source, target))
                seconds = delay(source, target)
            target.must_hold(source.contents())
        return seconds


def run() -> Iterator[Row]:
    with servers() as (source, targets):
        for server in source.server, targets:
            server.admin.sql("CREATE DATABASE filled")
            filled = Database(server, "filled")
            BULK.fill(filled)
            filled.settle()
            filled.close()
        ours, theirs = alternate(
            lambda: measure(source.server, targets, True),
            lambda: measure(source.server, targets, False),
        )
    yield Row("Commit to visible, a million rows", "s", ours, BUILT_IN, theirs, times_better(1))
