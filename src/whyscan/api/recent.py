"""The last few of some values that are slow to make."""

import threading
from collections.abc import Hashable


class Recent[T]:
    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._values: dict[Hashable, T] = {}

    def get(self, key: Hashable) -> T | None:
        return self._values.get(key)

    def keep(self, key: Hashable, value: T) -> T:
        """As the newest. The oldest goes if there are too many."""
        with self._lock:
            others = [item for item in self._values.items() if item[0] != key]
            self._values = dict([*others, (key, value)][-self._most :])
        return value
