"""Taking batches side by side, each in a thread with an engine of its own, once all that it reads is done."""

from __future__ import annotations

import heapq
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from graphlib import TopologicalSorter
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from honeyhouse.background import keep_cancelling
from honeyhouse.building.batches import Batch, make_batches
from honeyhouse.building.live import LiveView
from honeyhouse.building.relay import Relay
from honeyhouse.building.step import RunContext
from honeyhouse.planning.steps import Reason, Step
from honeyhouse.project.nodes import Task
from honeyhouse.scripts.library import python_calls

T = TypeVar("T")


class _Worker(NamedTuple):
    """What one thread builds with: an engine of its own, and its own view of the ledger."""

    context: RunContext
    live: LiveView


class Workers:
    """Runs up to `jobs` batches at once. With one, that is in the order of the plan, and in this thread."""

    def __init__(self, context: RunContext, jobs: int) -> None:
        self._own = _Worker(context, LiveView(context.project, context.ledger))
        self._jobs = jobs
        self._relay = Relay()
        self._idle: list[_Worker] = []
        self._running: dict[Future[Any], tuple[Batch, _Worker]] = {}

    def work_through(
        self,
        steps: Sequence[Step],
        start: Callable[[Batch], Callable[[RunContext, LiveView], T]],
        end: Callable[[Batch, T], None],
        report: Callable[[Sequence[Batch]], None],
    ) -> None:
        """Take some steps, batch by batch.

        `start` gives a batch's work, `end` gets its result, and `report` hears what is running. All three
        are called in this thread.
        """
        queue = _Queue(self._own, steps)
        with ThreadPoolExecutor(self._jobs, "step") as pool:
            try:
                while queue.ready or self._running:
                    others = [batch for batch, _ in self._running.values()]
                    if not queue.ready or len(self._running) == self._jobs:
                        report(others)
                        for future in self._relay.wait(self._running):
                            batch, worker = self._running.pop(future)
                            self._idle.append(worker)
                            end(batch, future.result())
                            queue.finish(batch)
                        continue
                    batch = queue.take()
                    work = start(batch)
                    if self._jobs == 1 or _stays_in_main_thread(batch.task) or not (others or queue.ready):
                        report([*others, batch])
                        end(batch, work(*self._own))
                        queue.finish(batch)
                    else:
                        worker = self._idle.pop() if self._idle else self._new_worker()
                        future = pool.submit(work, *worker)
                        self._running[future] = (batch, worker)
                        self._relay.watch(future)
            finally:
                self._stop()

    def _new_worker(self) -> _Worker:
        engine = self._own.context.engine.sibling()
        context = replace(self._own.context, engine=engine, in_main_thread=self._relay.call)
        return _Worker(context, LiveView(context.project, context.ledger))

    def _stop(self) -> None:
        """Cancel what is still running, as after Ctrl-C, wait for its leases to be returned, and close."""
        busy = [worker for _, worker in self._running.values()]
        if busy:
            self._own.context.stopping.set()
            ended = threading.Event()
            for worker in busy:
                keep_cancelling(worker.context.engine.cancel, ended)
            for future in self._running:
                self._relay.wait([future], refusing=True)
            ended.set()
        for worker in (*busy, *self._idle):
            worker.context.engine.close()


def _stays_in_main_thread(task: Task) -> bool:
    """A Python task holds all its input in memory. A timeout must not count the wait for that thread."""
    if task.producer.is_python:
        return True
    return bool(task.header.timeout) and any(map(python_calls, task.queries))


class _Queue:
    """Gives out the batches whose turn has come, the earliest in the plan first.

    A task waits for all the tasks that it reads, and only then is it known how large its batches may be.
    Those take turns if one period may need another. Otherwise only drops and the first build do, since
    that may create the table or change its shape.
    """

    def __init__(self, worker: _Worker, steps: Sequence[Step]) -> None:
        self._worker = worker
        self._positions = {step: position for position, step in enumerate(steps)}
        self._steps = {task.name: list(own) for task, own in groupby(steps, key=lambda step: step.node)}
        project = worker.context.project
        self._tasks = TopologicalSorter(
            {name: [each.name for each in project.parents(project.nodes[name])] for name in self._steps}
        )
        self._tasks.prepare()
        # By task: the batches that have yet to be let go, and how many have yet to end.
        self._held: dict[str, deque[Batch]] = {}
        self._unfinished: dict[str, int] = {}
        # The batches that can start, as a heap by position.
        self.ready: list[tuple[int, Batch]] = []
        self._open_tasks()

    def take(self) -> Batch:
        """The next batch that can start."""
        return heapq.heappop(self.ready)[1]

    def finish(self, batch: Batch) -> None:
        """Let what has waited for a batch start."""
        task = batch.task
        held = self._held[task.name]
        takes_turns = task.periods_share_partitions or task.reads_itself
        has_built = any(step.reason not in (Reason.DROP, Reason.TOUCH_UP) for step in batch.steps)
        while held:
            self._let_go(held.popleft())
            if takes_turns or not has_built:
                break
        self._unfinished[task.name] -= 1
        if not self._unfinished[task.name]:
            self._tasks.done(task.name)
            self._open_tasks()

    def _open_tasks(self) -> None:
        context, live = self._worker
        while names := self._tasks.get_ready():
            for name in names:
                if name not in self._steps:
                    self._tasks.done(name)
                    continue
                task = context.project.tasks[name]
                self._held[name] = deque(
                    make_batches(task, self._steps[name], live, context.engine.batch_rows)
                )
                self._unfinished[name] = len(self._held[name])
                self._let_go(self._held[name].popleft())

    def _let_go(self, batch: Batch) -> None:
        heapq.heappush(self.ready, (self._positions[batch.steps[0]], batch))
