"""What a query's tasks have reported. Each counts once, however often Dask has run it."""

from collections import defaultdict
from collections.abc import Sequence

from distributed import Future

from pelton.cluster.outcomes import Lineage, Report, TaskName, joined_lineage
from pelton.cluster.submitting import Submitter
from pelton.execution.profile import PipelineProfile, QueryProfile
from pelton.scheduler.scheduler import Scheduler


class Ledger:
    def __init__(self, submitter: Submitter, scheduler: Scheduler, profile: QueryProfile) -> None:
        self._submitter, self._scheduler, self._profile = submitter, scheduler, profile
        self._awaited: dict[TaskName, tuple[Future, bool]] = {}
        self.reports: dict[TaskName, Report] = {}
        self.lineage: Lineage = {}
        self._moved: set[object] = set()
        self._threads: defaultdict[int, dict[str, int]] = defaultdict(dict)

    @property
    def progress(self) -> float:
        return len(self.reports) / max(len(self.reports) + len(self._awaited), 1)

    def expect(self, name: TaskName, report: Future, *, is_needed: bool) -> None:
        """Await a report. The error of a task that `is_needed` ends the query, while another's waits."""
        self._awaited[name] = report, is_needed

    def look(self) -> None:
        """Take in the reports that have come."""
        self._scheduler.check_interrupt()
        done = [name for name, (future, _) in self._awaited.items() if future.done()]
        reports = self._submitter.fetch([self._awaited[name][0] for name in done])
        errors = []
        for name, report in zip(done, reports, strict=True):
            _, is_needed = self._awaited.pop(name)
            self._enter(name, report)
            errors += [report.error] * bool(report.error and is_needed)
        for error in errors:
            raise error

    def wait_for(self, name: TaskName) -> Report:
        while name not in self.reports:
            self._submitter.wait([self._awaited[name][0]], self.look)
            self.look()
        return self.reports[name]

    def relied_on(self, name: TaskName) -> Report:
        """Wait for a report that decides what is read. The rows must then come from that same attempt."""
        report = self.wait_for(name)
        self.rely_on(report.lineage)
        return report

    def rely_on(self, lineage: Lineage) -> None:
        self.lineage = joined_lineage([self.lineage, lineage])

    def give_up(self, names: Sequence[TaskName]) -> None:
        self._submitter.cancel([self._awaited.pop(name)[0] for name in names if name in self._awaited])

    def wait_for_all(self) -> None:
        for name in list(self._awaited):
            self.wait_for(name)

    def add_profile(self, profile: QueryProfile, worker: str) -> None:
        for place, own in profile.pipelines.items():
            self._profile.pipelines.setdefault(place, PipelineProfile()).add(own, worker)
        self._profile.meter.add(profile.meter)
        self._profile.notes |= profile.notes

    def count_through_caller(self, stage: int, size: int) -> None:
        self._scheduler.stats.record(client_bytes=size)
        self._profile.moved[stage] += size

    def _enter(self, name: TaskName, report: Report) -> None:
        scheduler, stats, threads = self._scheduler, dict(report.stats), self._threads[name.stage]
        self.reports[name] = report
        scheduler.compiles.kernels += stats.pop("kernels_compiled")
        scheduler.compiles.seconds += stats.pop("compile_seconds")
        threads[report.worker] = max(threads.get(report.worker, 0), stats.get("workers_used", 0))
        scheduler.stats.merge(stats | {"workers_used": sum(threads.values())})
        scheduler.rejects += report.rejects
        self.add_profile(report.profile, report.worker)
        # A worker fetches an input once, however many of its tasks read it.
        for (task, pick), size in report.fetched.items():
            if (report.worker, task, pick) not in self._moved:
                self._moved.add((report.worker, task, pick))
                self._profile.moved[task.stage] += size
                scheduler.stats.record(network_bytes=size)
