"""Write frames as a movie, with the plate's timing, audio and metadata."""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

from faceswap3d.errors import ResourceError, UsageError
from faceswap3d.frames import FILM_RATE
from faceswap3d.media.colour_tags import UNSPECIFIED, codes_of_space
from faceswap3d.media.footage import Footage, Frame
from faceswap3d.media.movie import codecs
from faceswap3d.media.movie.audio import AudioCopy, carried
from faceswap3d.media.movie.library import av, mark_key, opened
from faceswap3d.media.movie.reader import SPACE_KEY, Movie
from faceswap3d.media.movie.video import VideoTrack
from faceswap3d.media.output import Output

_FIXED_RATE_MUXERS = ("mxf", "avi")
# Edit lists are in milliseconds by default, which is too coarse to keep audio on its sample.
_MOV_OPTIONS = {"movflags": "+use_metadata_tags+write_colr", "movie_timescale": "48000"}


class MovieOutput(Output):
    """Frames keep their own times, so a selection with gaps holds each frame until the next and stays in sync."""

    def __init__(self, footage: Footage, path: Path, numbers: Sequence[int], codec: str | None) -> None:
        self.path, self.files, self.numbers = path, [path], numbers
        self._footage = footage
        self._movie = movie = footage if isinstance(footage, Movie) else None
        self._muxer = codecs.choose_container(path).muxer
        first = footage.first_frame(numbers)
        self._timecode = first.timecode
        self._video = VideoTrack(footage, path, codec, first)
        self.colorspace = self._video.space.name
        self._rate = footage.rate or FILM_RATE
        steady = movie is None or movie.timeline.steady
        self._time_base = movie.timeline.time_base if movie and not steady else 1 / self._rate
        time = movie.timeline.time if movie else lambda number: number / self._rate
        self._origin, end = time(numbers[0]), time(numbers[-1] + 1)
        self._audio_end: Fraction | None = end
        if movie and len(numbers) == len(movie.numbers):
            # A whole movie keeps the audio that starts before its picture or runs on after it.
            self._audio_end = None
            lead = max(Fraction(0), self._origin - _audio_start(movie, self._origin))
            if lead % self._time_base and self._muxer not in _FIXED_RATE_MUXERS:
                self._time_base = movie.timeline.time_base
            self._origin -= math.ceil(lead / self._time_base) * self._time_base
        self._stamps = [round((time - self._origin) / self._time_base) for time in (*map(time, numbers), end)]
        if self._muxer in _FIXED_RATE_MUXERS and not (steady and numbers[-1] - numbers[0] == len(numbers) - 1):
            raise UsageError(f"cannot write {path}: {path.suffix} cannot hold unevenly timed frames; use .mov")
        self._rehearse()

    def _rehearse(self) -> None:
        """Write the header to memory, where FFmpeg refuses whatever the codec or container cannot hold."""
        width, height = self._footage.width, self._footage.height
        picture = f"{self._video.codec.name} at {width}x{height} and {self._rate} frames a second"
        trials = [(False, f"{picture}; choose another --codec or container")]
        if self._movie and self._movie.audio_codecs:
            names = ", ".join(dict.fromkeys(self._movie.audio_codecs))
            trials.append((True, f"the plate's audio ({names}); choose another container"))
        for with_audio, content in trials:
            with ExitStack() as stack:
                source = stack.enter_context(opened(self._footage.path)) if with_audio else None
                try:
                    with self._container(io.BytesIO(), source) as (container, _, _):
                        container.start_encoding()
                        raise _Rehearsed
                except _Rehearsed:
                    continue
                except (av.FFmpegError, ValueError) as error:
                    raise UsageError(f"cannot write {self.path}: {self.path.suffix} cannot hold {content}") from error

    @contextmanager
    def _opened(self) -> Iterator[Callable[[Frame], None]]:
        with ExitStack() as stack:
            has_audio = self._movie and self._movie.audio_codecs
            source = stack.enter_context(opened(self._footage.path)) if has_audio else None
            partial = stack.enter_context(self.seal.publishing(self.path, self.numbers))
            stack.enter_context(self._failures())
            container, stream, audio = stack.enter_context(self._container(f"file:{partial}", source))
            durations = {stamp: following - stamp for stamp, following in pairwise(self._stamps)}
            written = 0

            def mux(packets: Iterable[Any]) -> None:
                for packet in packets:
                    packet.duration = durations[packet.pts]
                    if audio:
                        audio.copy_until(packet.pts * self._time_base)
                    container.mux(packet)

            def store(frame: Frame) -> None:
                nonlocal written
                if list(self.numbers[written : written + 1]) != [frame.number]:
                    raise ValueError(f"frame {frame.number} is not the next one that {self.path} was opened for")
                made = self._video.packet(frame) if self._video.patches else self._video.picture(frame)
                made.pts, made.time_base = self._stamps[written], self._time_base
                made.duration = durations[made.pts]
                if self._video.patches:
                    made.stream, made.dts = stream, made.pts
                mux([made] if self._video.patches else stream.encode(made))
                written += 1

            yield store
            if written < len(self.numbers):
                raise ValueError(f"{self.path} was closed after {written} of its {len(self.numbers)} frames")
            mux(stream.encode(None))
            if audio:
                audio.copy_until(None)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise ResourceError(f"cannot write {self.path}: {error.strerror}") from error

    @contextmanager
    def _container(self, target: Any, source: Any) -> Iterator[tuple[Any, Any, AudioCopy | None]]:
        options = dict(_MOV_OPTIONS) if self._muxer in ("mov", "mp4") else {}
        container = av.open(target, "w", self._muxer, container_options=options)
        try:
            stream = self._video.add_to(container, self._rate, self._time_base)
            self._describe(container, stream)
            yield container, stream, source and AudioCopy(source, container, self._origin, self._audio_end)
        except BaseException:
            # Closing a container that has failed fails too, and would hide the cause.
            with suppress(av.FFmpegError):
                container.close()
            raise
        container.close()

    def _describe(self, container: Any, stream: Any) -> None:
        if self._movie:
            container.metadata.update(carried(self._movie.metadata))
            stream.metadata.update(carried(self._movie.stream_metadata))
        if self._video.tags.color_trc == UNSPECIFIED and not codes_of_space(self.colorspace):
            container.metadata[SPACE_KEY] = self.colorspace
        if self.seal.mark:
            container.metadata[mark_key(self._muxer)] = self.seal.mark
        # MXF reads these from the container, and MOV from the stream.
        holder = container if self._muxer == "mxf" else stream
        if self._timecode:
            holder.metadata["timecode"] = str(self._timecode)
        if self._footage.reel:
            holder.metadata["reel_name"] = self._footage.reel


class _Rehearsed(Exception):
    """Leaves a rehearsal without finishing its empty movie."""


def _audio_start(movie: Movie, default: Fraction) -> Fraction:
    with opened(movie.path) as container:
        tracks = [track for track in container.streams.audio if track.start_time is not None]
        return min((track.start_time * track.time_base for track in tracks), default=default)
