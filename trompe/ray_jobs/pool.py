"""Keeps every actor busy, and replaces those that die, hang or break."""

import math
import time
from collections.abc import Iterator
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from trompe.errors import TrompeError
from trompe.io.hardware import GpuError
from trompe.io.words import duration
from trompe.ray_jobs import capacity
from trompe.ray_jobs.actors import ActorSlot, Call, CallKind
from trompe.ray_jobs.backlog import (
    MAX_FAILURES,
    MAX_TRIES,
    Backlog,
    Job,
    PendingBatch,
    no_worker_error,
    reason_of,
)
from trompe.ray_jobs.placement import Placement
from trompe.registry import plugin_modules

POLL_SECONDS = 1.0
# An actor takes less than this to be placed, unless the cluster has no room for it.
PLACING_SECONDS = 20.0


class Pool:
    """Actors outlive a job, so that the next one finds its models loaded."""

    def __init__(self, workers: int | None = None) -> None:
        self._capacity = capacity.Capacity(workers)
        self._slots: dict[Placement, ActorSlot] = {}

    def close(self) -> None:
        for slot in self._slots.values():
            slot.stop()
        self._slots.clear()

    def run(self, job: Job) -> Iterator[Any]:
        for module in plugin_modules():  # so that their code travels with the job
            ray.cloudpickle.register_pickle_by_value(module)
        return _Run(job, self._slots, self._capacity).results()


class _Run:
    def __init__(
        self, job: Job, slots: dict[Placement, ActorSlot], cluster: capacity.Capacity
    ) -> None:
        self._job, self._slots, self._capacity = job, slots, cluster
        self._backlog = Backlog(job.items)
        self._start = ray.put(job.start)
        self._started: set[Placement] = set()
        self._retired: dict[Placement, ActorSlot] = {}
        self._known_good: PendingBatch | None = None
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
            # Stopping the actors that still wait for a node withdraws our demand for more nodes.
            unplaced = [self._slots.pop(p) for p, s in list(self._slots.items()) if not s.placed]
            for slot in (*unplaced, *self._retired.values()):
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
        offered = self._capacity.placements(self._job, len(self._retired))
        wanted = set(offered) - self._retired.keys()
        for placement in self._slots.keys() - wanted:
            self._stop(self._slots.pop(placement))
            self._started.discard(placement)
        for placement in wanted - self._started:
            slot = self._slots.setdefault(placement, ActorSlot(placement))
            slot.failed_tasks.clear()
            self._start_worker(slot, len(wanted))
            self._active_at = time.monotonic()
            self._started.add(placement)

    def _start_worker(self, slot: ActorSlot, actors: int) -> None:
        if self._job.requirements.gpu == "whole":  # the GPUs that we asked for may never come
            actors = min(actors, self._capacity.gpus or actors)
        slot.start(self._start, self._job.count // actors, self._job.requirements)

    def _dispatch(self) -> None:
        # Queueing a second task hides the round trip. For a model, that is negligible.
        for depth in range(1 if self._job.requirements.gpu == "whole" else 2):
            for slot in self._slots.values():
                if len(slot.calls) > depth or not slot.ready or (slot.failed_tasks and slot.calls):
                    continue
                if self._known_good and len(slot.failed_tasks) >= MAX_TRIES:
                    slot.work(CallKind.CHECK, self._known_good)
                elif len(slot.failed_tasks) <= MAX_FAILURES and (
                    task := self._backlog.take(slot.requirements.batch)
                ):
                    slot.work(CallKind.WORK, task)

    def _require_worker(self) -> None:
        if any(slot.calls and slot.placed for slot in self._slots.values()):
            self._active_at = time.monotonic()
            return
        self._update_slots()
        # If actors that get no more work hold every GPU, the others would wait for nothing.
        given_up = [*self._retired.values(), *(s for s in self._slots.values() if not s.calls)]
        held = sum(slot.placement.gpus for slot in given_up if slot.alive)
        blocked = self._job.requirements.gpu == "whole" and 0 < self._capacity.gpus <= held
        if blocked or not any(slot.calls for slot in self._slots.values()):
            raise no_worker_error(self._last_reason)
        waited, limit = time.monotonic() - self._active_at, duration(capacity.WAIT_SECONDS)
        if waited > capacity.WAIT_SECONDS:
            free, total = ray.available_resources(), ray.cluster_resources()
            room = (f"{free.get(k, 0):g} of {total.get(k, 0):g} {k}s" for k in ("CPU", "GPU"))
            raise TrompeError(
                f"No node of the Ray cluster had room for a worker in {limit}: "
                f"{' and '.join(room)} are free. Add a node or end the job that holds them. "
                f"{self._last_reason}".rstrip()
            )
        if waited > PLACING_SECONDS:
            self._capacity.say(f"No node has room for a worker yet. Waiting up to {limit}.")

    def _collect(self) -> Iterator[Any]:
        waiting = {slot.calls[0].result: slot for slot in self._slots.values() if slot.calls}
        if not waiting:
            time.sleep(POLL_SECONDS)
            return
        ray.wait(list(waiting), timeout=POLL_SECONDS)
        done, running = ray.wait(list(waiting), num_returns=len(waiting), timeout=0)
        for slot in (waiting[result] for result in running):
            timeout_s = slot.requirements.timeout_s
            if slot.placed and slot.elapsed() > timeout_s:
                self._failed(slot, slot.pop_call(), f"Its worker hung for {timeout_s:g} s.")
        for slot in (waiting[result] for result in done):
            call = slot.pop_call()
            try:
                value = ray.get(call.result)
            except RayTaskError as error:
                optional = self._job.requirements.gpu == "shared" and call.step is CallKind.START
                if optional and slot.placement.gpus and isinstance(error.cause, GpuError):
                    self._capacity.avoid_gpus(self._job, slot.placement.node, str(error.cause))
                    self._polled_at = -math.inf  # so it is replaced before it gets a task
                else:
                    self._failed(slot, call, reason_of(error.cause), alive=True)
            except RayError:
                self._failed(slot, call, "Its worker crashed, or was killed.")
            else:
                if call.step is CallKind.START:
                    slot.failed_starts = 0
                if call.task:
                    slot.failed_tasks.clear()
                    self._known_good = PendingBatch(call.task.items[:1])
                if call.step is CallKind.WORK:
                    yield value

    def _failed(self, slot: ActorSlot, call: Call, reason: str, alive: bool = False) -> None:
        self._last_reason = reason
        if call.task and call.step is CallKind.WORK:
            self._backlog.record_failure(call.task, reason)
            slot.failed_tasks.append(call.task)
        elif call.step is CallKind.CHECK or alive or slot.failed_starts == MAX_TRIES - 1:
            for task in slot.failed_tasks:
                self._backlog.undo_failure(task)
            # It keeps its GPU, if it lives, so that no other actor is put there.
            self._retired[slot.placement] = self._slots.pop(slot.placement)
            if not alive:
                self._stop(slot)
            if slot.placement.gpus and self._slots:
                self._capacity.say(f"An actor with a GPU is out of use. {reason}")
            return
        else:
            slot.failed_starts += 1
        if not alive:
            self._stop(slot)
            self._start_worker(slot, len(self._slots))

    def _stop(self, slot: ActorSlot) -> None:
        for task in slot.stop():
            self._backlog.put_back(task)
