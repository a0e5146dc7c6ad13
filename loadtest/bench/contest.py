"""One workload, checked and then timed, by halfpixel and its peers."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bench import peers
from bench.accuracy import Error, check_promise, measure_error
from bench.engine import Item, Runner
from bench.finish import to_samples
from bench.peers.entry import Entry, Peer
from bench.reference import reference
from bench.workloads import Array, Workload


@dataclass(frozen=True)
class Contender:
    library: str
    entry: Entry
    error: Error


class Contest:
    """Hands out only what has been checked."""

    def __init__(self, w: Workload, data: Array) -> None:
        self._workload, self._data = w, data
        self._expected = functools.cache(lambda convention: reference(convention, data))

    def halfpixel(self, runner: Runner) -> Item:
        item = Item(runner, self._workload, self._data)
        self.check(item)
        return item

    def check(self, item: Item) -> None:
        """Runs the item, and raises WrongResult unless it keeps halfpixel's promise."""
        check_promise(self._workload, self._result(item), self._promised)

    def error_of(self, item: Item) -> Error:
        w = self._workload
        return measure_error(w, self._result(item), self._expected(w))

    def contenders(self, libraries: Mapping[str, Peer]) -> Iterator[Contender]:
        w = self._workload
        for library, peer in libraries.items():
            for entry in peer(w, self._data):
                got = to_samples(w, entry.read(entry.run()))
                error = measure_error(w, got, self._expected(entry.convention or w))
                yield Contender(library, entry, error)

    def _result(self, item: Item) -> Array:
        return to_samples(self._workload, item.read(item.run()))

    @functools.cached_property
    def _promised(self) -> Array:
        w = self._workload
        if not w.like:
            return self._expected(w)
        entry = next(peers.ALL[peers.IMITATED[w.like]](w, self._data))
        return to_samples(w, entry.read(entry.run()))
