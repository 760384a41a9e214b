"""Choose what grows a forest's trees."""

from collections.abc import Iterator
from contextlib import contextmanager

from forestcli.learn.forest import Nursery, grow_on_threads
from forestcli.model.settings import ForestSettings


@contextmanager
def nursery_for(settings: ForestSettings, cluster: str | None) -> Iterator[Nursery]:
    yield grow_on_threads
