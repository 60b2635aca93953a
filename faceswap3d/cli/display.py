"""Progress: bars on a terminal, whole lines in a log, or what a scheduler reads."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from faceswap3d.progress import Progress, Update

STYLES = ("auto", "plain", "json", "openjd", "deadline")
_LOG_SECONDS = 10.0


class Display(Progress):
    """Schedulers read standard output, so their styles go there. The others go to standard error."""

    def __init__(self, style: str = "auto") -> None:
        self.style = style

    def note(self, message: str) -> None:
        self._write(
            {"event": "note", "message": message}, ("openjd_status: " if self.style == "openjd" else ""), message
        )

    def fail(self, message: str, code: int) -> None:
        if self.style == "openjd":
            self._write({}, "openjd_fail: ", message)
        line = f"error: {one_line(message)}"
        if self.style == "json":
            line = json.dumps({"event": "error", "message": message, "exit_code": code})
        sys.stderr.write(f"{line}\n")

    @contextmanager
    def task(self, label: str) -> Iterator[Update]:
        with _bar(one_line(label)) if self.style == "auto" and sys.stderr.isatty() else self._log(label) as update:
            yield update

    @contextmanager
    def _log(self, label: str) -> Iterator[Update]:
        first: list[tuple[float, float]] = []  # a resumed job does not start at zero
        logged, percent = time.monotonic(), -1
        for_people = self.style in ("auto", "plain")

        def update(done: float, detail: str) -> None:
            nonlocal logged, percent
            now = time.monotonic()
            if not first:
                first.append((now, done))
            left = (1 - done) * (now - first[0][0]) / (done - first[0][1]) if done > first[0][1] else None
            overdue = now - logged > _LOG_SECONDS and left is not None
            if done >= 1 or overdue or (not for_people and int(100 * done) > percent):
                logged, percent = now, int(100 * done)
                self._progress(label, done, detail, None if left is None else round(left))

        yield update

    def _progress(self, label: str, done: float, detail: str, left: int | None) -> None:
        percent = int(100 * done)
        event = {"event": "progress", "task": label, "done": round(done, 4), "detail": detail, "seconds_left": left}
        if self.style == "openjd":
            self._write(event, "openjd_progress: ", f"{100 * done:.1f}")
        elif self.style == "deadline":
            self._write(event, "", f"Progress: {percent}%")
        else:
            rest = f", {timedelta(seconds=left)} left" if done < 1 and left is not None else ""
            self._write(event, "", f"{label}: {percent}% ({detail}){rest}")

    def _write(self, event: dict[str, object], prefix: str, text: str) -> None:
        """In one call, so that processes that share a log never split each other's lines."""
        stream = sys.stdout if self.style in ("openjd", "deadline") else sys.stderr
        stream.write((json.dumps(event) if self.style == "json" else prefix + one_line(text)) + "\n")
        stream.flush()


@contextmanager
def _bar(label: str) -> Iterator[Update]:
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.fields[detail]}", markup=False),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), refresh_per_second=4) as bar:
        task = bar.add_task(label, total=1, detail="")
        yield lambda done, detail: bar.update(task, completed=done, detail=detail)


def one_line(text: str) -> str:
    """A file's name can hold line breaks and terminal codes; show them as text."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
