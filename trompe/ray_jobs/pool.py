"""Keeps every actor busy, and replaces those that die, hang or break."""

import math
import time
from collections.abc import Iterator
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from trompe.errors import TrompeError
from trompe.ray_jobs.actors import ActorSlot, Call, Step
from trompe.ray_jobs.backlog import (
    MAX_FAILURES,
    MAX_TRIES,
    Backlog,
    Job,
    Task,
    no_worker_error,
    reason_of,
)
from trompe.ray_jobs.placement import Node, Placement, placements
from trompe.registry import plugin_modules

POLL_SECONDS = 1.0
WAIT_SECONDS = 120.0


class Pool:
    """Actors outlive a job, so that the next one finds its models loaded."""

    def __init__(self, limit: int | None = None) -> None:
        self._limit = limit
        self._slots: dict[Placement, ActorSlot] = {}

    def close(self) -> None:
        for slot in self._slots.values():
            slot.stop()
        self._slots.clear()

    def run(self, job: Job) -> Iterator[Any]:
        job = job.given(gpus=bool(ray.cluster_resources().get("GPU")))
        limit = min(self._limit or job.count, math.ceil(job.count / job.requirements.batch))
        for module in plugin_modules():  # so that their code travels with the job
            ray.cloudpickle.register_pickle_by_value(module)
        return _Run(job, self._slots, limit).results()


class _Run:
    def __init__(self, job: Job, slots: dict[Placement, ActorSlot], limit: int) -> None:
        self._job, self._slots, self._limit = job, slots, limit
        self._backlog = Backlog(job)
        self._start = ray.put(job.start)
        self._started: set[Placement] = set()
        self._retired: dict[Placement, ActorSlot] = {}
        self._offered: list[Placement] = []
        self._known_good: Task | None = None
        self._last_reason = ""
        self._polled_at = -math.inf
        self._active_at = time.monotonic()

    def results(self) -> Iterator[Any]:
        try:
            while self._backlog or self._busy():
                if time.monotonic() - self._polled_at > POLL_SECONDS:
                    self._update_slots()
                self._dispatch()
                self._require_worker()
                yield from self._collect()
        finally:
            for slot in self._retired.values():
                slot.stop()
        yield from self._backlog.failures()

    def _busy(self) -> bool:
        return any(
            any(call.task for call in slot.calls)
            or (self._known_good and len(slot.failed_tasks) >= MAX_TRIES)
            for slot in self._slots.values()
        )

    def _update_slots(self) -> None:
        """Starts actors on nodes that have joined, and stops those of nodes that have left."""
        self._polled_at = time.monotonic()
        nodes = [
            Node(node["NodeID"], *(int(node["Resources"].get(kind, 0)) for kind in ("CPU", "GPU")))
            for node in ray.nodes()
            if node["Alive"]
        ]
        nodes.sort(key=lambda node: node.id)
        self._offered = placements(nodes, self._job.requirements, self._limit + len(self._retired))
        wanted = set(self._offered) - self._retired.keys()
        for placement in self._slots.keys() - wanted:
            self._stop(self._slots.pop(placement))
            self._started.discard(placement)
        for placement in wanted - self._started:
            slot = self._slots.setdefault(placement, ActorSlot(placement))
            slot.failed_tasks.clear()
            slot.start(self._start, self._job.count // len(wanted))
            self._started.add(placement)

    def _dispatch(self) -> None:
        # Queueing a second task hides the round trip. For a model, that is negligible.
        for depth in range(1 if self._job.requirements.gpu == "whole" else 2):
            for slot in self._slots.values():
                if len(slot.calls) > depth or not slot.ready or (slot.failed_tasks and slot.calls):
                    continue
                if self._known_good and len(slot.failed_tasks) >= MAX_TRIES:
                    slot.work(Step.CHECK, self._known_good)
                elif len(slot.failed_tasks) <= MAX_FAILURES and (task := self._backlog.take()):
                    slot.work(Step.WORK, task)

    def _require_worker(self) -> None:
        if any(slot.calls and slot.placed for slot in self._slots.values()):
            self._active_at = time.monotonic()
            return
        self._update_slots()
        # With no node at all, as when the last was preempted, another may yet come.
        if self._offered and not any(slot.calls for slot in self._slots.values()):
            raise no_worker_error(self._last_reason)
        if time.monotonic() - self._active_at > WAIT_SECONDS:
            free, total = ray.available_resources(), ray.cluster_resources()
            room = (f"{free.get(k, 0):g} of {total.get(k, 0):g} {k}s" for k in ("CPU", "GPU"))
            raise TrompeError(
                f"No node of the Ray cluster had room for a worker in {WAIT_SECONDS:g} s: "
                f"{' and '.join(room)} are free. Add a node or end the job that holds them."
            )

    def _collect(self) -> Iterator[Any]:
        waiting = {slot.calls[0].result: slot for slot in self._slots.values() if slot.calls}
        if not waiting:
            time.sleep(POLL_SECONDS)
            return
        ray.wait(list(waiting), timeout=POLL_SECONDS)
        done, running = ray.wait(list(waiting), num_returns=len(waiting), timeout=0)
        timeout_s = self._job.requirements.timeout_s
        for slot in (waiting[result] for result in running):
            if slot.placed and slot.elapsed() > timeout_s:
                self._failed(slot, slot.pop_call(), f"Its worker hung for {timeout_s:g} s.")
        for slot in (waiting[result] for result in done):
            call = slot.pop_call()
            try:
                value = ray.get(call.result)
            except RayTaskError as error:
                self._failed(slot, call, reason_of(error.cause), alive=True)
            except RayError:
                self._failed(slot, call, "Its worker crashed, or was killed.")
            else:
                if call.step is Step.START:
                    slot.failed_starts = 0
                if call.task:
                    slot.failed_tasks.clear()
                    self._known_good = Task(call.task.items[:1])
                if call.step is Step.WORK:
                    yield value

    def _failed(self, slot: ActorSlot, call: Call, reason: str, alive: bool = False) -> None:
        self._last_reason = reason
        if call.task and call.step is Step.WORK:
            self._backlog.record_failure(call.task, reason)
            slot.failed_tasks.append(call.task)
        elif call.step is Step.CHECK or alive or slot.failed_starts == MAX_TRIES - 1:
            for task in slot.failed_tasks:
                self._backlog.undo_failure(task)
            # It keeps its GPU, if it lives, so that no other actor is put there.
            self._retired[slot.placement] = self._slots.pop(slot.placement)
            if not alive:
                self._stop(slot)
            return
        else:
            slot.failed_starts += 1
        if not alive:
            self._stop(slot)
            slot.start(self._start, self._job.count // len(self._slots))

    def _stop(self, slot: ActorSlot) -> None:
        for task in slot.stop():
            self._backlog.put_back(task)
