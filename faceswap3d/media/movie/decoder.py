"""Decode exactly the frames asked for, from any codec."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from faceswap3d.errors import InputError
from faceswap3d.media.footage import thread_limit
from faceswap3d.media.movie.library import DECODER_OPTIONS, av, keep_only, opened, picture_stream
from faceswap3d.media.movie.timeline import Timeline

# Decoding this many unwanted frames costs less than opening the file again to seek.
_SHORT_GAP = 4


def decode(path: Path, timeline: Timeline, numbers: Sequence[int]) -> Generator[tuple[Any, Any], None, None]:
    """For each number, its `av.VideoFrame`, and its `av.Packet` if that alone holds the frame."""
    done = 0
    while done < len(numbers):
        started = done
        for start in _starts(timeline, numbers[done]):
            with closing(_decoded_from(path, timeline, start)) as pictures:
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


def _decoded_from(path: Path, timeline: Timeline, start: int) -> Generator[tuple[int, Any, Any], None, None]:
    with opened(path) as container:
        stream = picture_stream(container, path)
        keep_only(container, [stream])
        context = stream.codec_context
        context.options = dict(DECODER_OPTIONS)
        context.thread_type, context.thread_count = "AUTO", thread_limit()
        number, packets = start - 1, dict[int, Any]()
        try:
            if start:
                container.seek(int(timeline.stamps[start]), stream=stream)
            for packet in container.demux(stream):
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


def _damaged(path: Path, number: int) -> InputError:
    return InputError(f"cannot read {path}: frame {number} is truncated or damaged")
