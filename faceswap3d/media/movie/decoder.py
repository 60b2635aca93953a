"""Decode exactly the frames asked for, from any codec."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from faceswap3d.errors import InputError
from faceswap3d.media.footage import thread_limit
from faceswap3d.media.movie.library import DECODER_OPTIONS, av, keep_only, opened, picture_stream
from faceswap3d.media.movie.slices import Coded
from faceswap3d.media.movie.timeline import Timeline
from faceswap3d.media.raster import Box

# Decoding this many unwanted frames costs less than opening the file again to seek.
_SHORT_GAP = 4


def decode(
    path: Path, timeline: Timeline, numbers: Sequence[int], parts: Mapping[int, Box] | None = None
) -> Generator[tuple[Any, Any], None, None]:
    """For each number, its `av.VideoFrame`, and its `av.Packet` if that alone holds the frame.

    Of a ProRes movie, `parts` asks for only these whole slices of each frame. One that is sliced unusually comes whole.
    """
    done = 0
    while done < len(numbers):
        started = done
        for start in _starts(timeline, numbers[done]):
            with closing(_decoded_from(path, timeline, start, parts)) as pictures:
                for number, picture, packet in pictures:
                    if number < numbers[done]:
                        continue
                    if number > numbers[done] or picture.is_corrupt:
                        break
                    yield picture, packet
                    done += 1
                    if done == len(numbers) or not _is_near(timeline, number, numbers[done]):
                        break
            if done > started:
                break
        else:
            raise _damaged(path, numbers[done])


def _keyframes_up_to(timeline: Timeline, number: int) -> np.ndarray:
    if timeline.keyframes is None:
        return np.zeros(0, int)
    return timeline.keyframes[: np.searchsorted(timeline.keyframes, number, "right")]


def _starts(timeline: Timeline, number: int) -> list[int]:
    """Where to start decoding, best first. A seek can land late, and an open GOP needs the one before it."""
    return [int(key) for key in _keyframes_up_to(timeline, number)[:-4:-1] if key] + [0]


def _is_near(timeline: Timeline, current: int, wanted: int) -> bool:
    keyframes = _keyframes_up_to(timeline, wanted)
    return wanted > current and (not len(keyframes) or keyframes[-1] <= current + _SHORT_GAP)


def _decoded_from(
    path: Path, timeline: Timeline, start: int, parts: Mapping[int, Box] | None
) -> Generator[tuple[int, Any, Any], None, None]:
    with opened(path) as container:
        stream = picture_stream(container, path)
        keep_only(container, [stream])
        context = stream.codec_context
        context.options = dict(DECODER_OPTIONS)
        context.thread_type, context.thread_count = "AUTO" if parts is None else "SLICE", thread_limit()
        number, packets = start - 1, dict[int, Any]()
        try:
            if start:
                container.seek(int(timeline.stamps[start]), stream=stream)
            coded = container.demux(stream)
            for packet in coded if parts is None else _parts_of(coded, timeline, parts):
                if context.codec.intra_only and timeline.keyframes is not None:
                    packets[packet.pts] = packet
                for picture in packet.decode():
                    own = packets.pop(picture.pts, None)
                    if timeline.keyframes is None:
                        number += 1
                    else:
                        number = int(np.searchsorted(timeline.stamps, picture.pts or 0))
                        if number == len(timeline.stamps) or timeline.stamps[number] != picture.pts:
                            continue
                    yield number, picture, own
        except av.FFmpegError:
            # The caller tries an earlier start, and then names the frame that never came.
            return


def _parts_of(packets: Iterable[Any], timeline: Timeline, parts: Mapping[int, Box]) -> Iterator[Any]:
    for packet in packets:
        if packet.size and (box := parts.get(int(np.searchsorted(timeline.stamps, packet.pts or 0)))):
            whole = Coded.of(bytes(packet))
            part = av.Packet(whole.part(box).to_bytes()) if whole and not packet.is_corrupt else packet
            part.stream, part.pts = packet.stream, packet.pts
            yield part


def _damaged(path: Path, number: int) -> InputError:
    return InputError(f"cannot read {path}: frame {number} is truncated or damaged")
