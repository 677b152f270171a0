"""Keeps every actor busy, and replaces those that die, hang or break."""

import math
import time
from collections.abc import Iterator
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from trompe.errors import TrompeError
from trompe.ray_jobs.actors import Call, Seat, Step
from trompe.ray_jobs.backlog import HOPELESS, TRIES, Backlog, Job, Task, nobody_left, reason_of
from trompe.ray_jobs.placement import Node, Place, places
from trompe.registry import plugin_modules

LOOK_SECONDS = 1.0
ROOM_SECONDS = 120.0


class Pool:
    """Actors outlive a job, so that the next one finds its models loaded."""

    def __init__(self, most: int | None = None) -> None:
        self._most = most
        self._seats: dict[Place, Seat] = {}

    def close(self) -> None:
        for seat in self._seats.values():
            seat.vacate()
        self._seats.clear()

    def run(self, job: Job) -> Iterator[Any]:
        job = job.given(gpus=bool(ray.cluster_resources().get("GPU")))
        most = min(self._most or job.count, math.ceil(job.count / job.requirements.batch))
        for module in plugin_modules():  # so that their code travels with the job
            ray.cloudpickle.register_pickle_by_value(module)
        return _Run(job, self._seats, most).results()


class _Run:
    def __init__(self, job: Job, seats: dict[Place, Seat], most: int) -> None:
        self._job, self._seats, self._most = job, seats, most
        self._backlog = Backlog(job)
        self._start = ray.put(job.start)
        self._started: set[Place] = set()
        self._retired: dict[Place, Seat] = {}
        self._offered: list[Place] = []
        self._proven: Task | None = None
        self._last_reason = ""
        self._looked = -math.inf
        self._had_room = time.monotonic()

    def results(self) -> Iterator[Any]:
        try:
            while self._backlog or self._busy():
                if time.monotonic() - self._looked > LOOK_SECONDS:
                    self._fit_cluster()
                self._deal()
                self._insist_on_a_worker()
                yield from self._collect()
        finally:
            for seat in self._retired.values():
                seat.vacate()
        yield from self._backlog.failures()

    def _busy(self) -> bool:
        return any(
            any(call.task for call in seat.calls) or (self._proven and len(seat.blamed) >= TRIES)
            for seat in self._seats.values()
        )

    def _fit_cluster(self) -> None:
        """Takes up nodes that have joined, and lets go of those that have left."""
        self._looked = time.monotonic()
        nodes = [
            Node(node["NodeID"], *(int(node["Resources"].get(kind, 0)) for kind in ("CPU", "GPU")))
            for node in ray.nodes()
            if node["Alive"]
        ]
        nodes.sort(key=lambda node: node.id)
        self._offered = places(nodes, self._job.requirements, self._most + len(self._retired))
        wanted = set(self._offered) - self._retired.keys()
        for place in self._seats.keys() - wanted:
            self._vacate(self._seats.pop(place))
            self._started.discard(place)
        for place in wanted - self._started:
            seat = self._seats.setdefault(place, Seat(place))
            seat.blamed.clear()
            seat.start(self._start, self._job.count // len(wanted))
            self._started.add(place)

    def _deal(self) -> None:
        # A second task in hand hides the round trip, which is nothing beside a model's batch.
        for depth in range(1 if self._job.requirements.gpu == "whole" else 2):
            for seat in self._seats.values():
                if len(seat.calls) > depth or not seat.ready or (seat.blamed and seat.calls):
                    continue
                if self._proven and len(seat.blamed) >= TRIES:
                    seat.work(Step.CHECK, self._proven)
                elif len(seat.blamed) <= HOPELESS and (task := self._backlog.take()):
                    seat.work(Step.WORK, task)

    def _insist_on_a_worker(self) -> None:
        if any(seat.calls and seat.placed for seat in self._seats.values()):
            self._had_room = time.monotonic()
            return
        self._fit_cluster()
        # With no node at all, as when the last was preempted, another may yet come.
        if self._offered and not any(seat.calls for seat in self._seats.values()):
            raise nobody_left(self._last_reason)
        if time.monotonic() - self._had_room > ROOM_SECONDS:
            free, total = ray.available_resources(), ray.cluster_resources()
            room = (f"{free.get(k, 0):g} of {total.get(k, 0):g} {k}s" for k in ("CPU", "GPU"))
            raise TrompeError(
                f"No node of the Ray cluster had room for a worker in {ROOM_SECONDS:g} s: "
                f"{' and '.join(room)} are free. Add a node or end the job that holds them."
            )

    def _collect(self) -> Iterator[Any]:
        waiting = {seat.calls[0].answer: seat for seat in self._seats.values() if seat.calls}
        if not waiting:
            time.sleep(LOOK_SECONDS)
            return
        ray.wait(list(waiting), timeout=LOOK_SECONDS)
        answers, silent = ray.wait(list(waiting), num_returns=len(waiting), timeout=0)
        timeout_s = self._job.requirements.timeout_s
        for seat in (waiting[answer] for answer in silent):
            if seat.placed and seat.silence() > timeout_s:
                self._failed(seat, seat.answered(), f"Its worker hung for {timeout_s:g} s.")
        for seat in (waiting[answer] for answer in answers):
            call = seat.answered()
            try:
                result = ray.get(call.answer)
            except RayTaskError as error:
                self._failed(seat, call, reason_of(error.cause), alive=True)
            except RayError:
                self._failed(seat, call, "Its worker crashed, or was killed.")
            else:
                if call.step is Step.START:
                    seat.false_starts = 0
                if call.task:
                    seat.blamed.clear()
                    self._proven = Task(call.task.items[:1])
                if call.step is Step.WORK:
                    yield result

    def _failed(self, seat: Seat, call: Call, reason: str, alive: bool = False) -> None:
        self._last_reason = reason
        if call.task and call.step is Step.WORK:
            self._backlog.blame(call.task, reason)
            seat.blamed.append(call.task)
        elif call.step is Step.CHECK or alive or seat.false_starts == TRIES - 1:
            for task in seat.blamed:
                self._backlog.pardon(task)
            # It keeps its GPU, if it lives, so that no other actor is put there.
            self._retired[seat.place] = self._seats.pop(seat.place)
            if not alive:
                self._vacate(seat)
            return
        else:
            seat.false_starts += 1
        if not alive:
            self._vacate(seat)
            seat.start(self._start, self._job.count // len(self._seats))

    def _vacate(self, seat: Seat) -> None:
        for task in seat.vacate():
            self._backlog.put_back(task)
