"""The codecs and containers that movies are written in, and the choice among them."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from faceswap3d.errors import UsageError
from faceswap3d.media.movie.library import av
from faceswap3d.media.movie.planes import Layout, layout_of


@dataclass(frozen=True)
class Codec:
    name: str
    encoder: str
    options: dict[str, str] = field(default_factory=dict)
    pixel_formats: tuple[str, ...] = ()
    """Empty where any format of the encoder will do."""
    tag: str | None = None

    @property
    def family(self) -> str:
        return self.name.partition("_")[0]

    @property
    def layouts(self) -> list[Layout]:
        names = self.pixel_formats or [form.name for form in av.Codec(self.encoder, "w").video_formats or ()]
        return [layout_of(name) for name in names if "f16" not in name and "f32" not in name and name != "pal8"]


def _prores(name: str, profile: int) -> Codec:
    formats = ("yuv444p10le", "yuva444p10le") if profile > 3 else ("yuv422p10le",)
    return Codec(f"prores_{name}", "prores_aw", {"profile": str(profile), "vendor": "apl0"}, formats)


def _dnxhr(name: str, *formats: str) -> Codec:
    return Codec(f"dnxhr_{name}", "dnxhd", {"profile": f"dnxhr_{name}"}, formats)


_PRORES_PROFILES = ("proxy", "lt", "422", "hq", "4444", "4444xq")
_ALL = [
    *(_prores(name, profile) for profile, name in enumerate(_PRORES_PROFILES)),
    *(_dnxhr(name, "yuv422p") for name in ("lb", "sq", "hq")),
    _dnxhr("hqx", "yuv422p10le"),
    _dnxhr("444", "yuv444p10le", "gbrp10le"),
    Codec("h264", "libx264", {"crf": "10", "preset": "fast"}),
    Codec("h264_lossless", "libx264", {"qp": "0", "preset": "fast"}),
    Codec("hevc", "libx265", {"crf": "10", "preset": "fast", "x265-params": "log-level=none"}, tag="hvc1"),
    Codec("hevc_lossless", "libx265", {"preset": "fast", "x265-params": "log-level=none:lossless=1"}, tag="hvc1"),
    Codec("ffv1", "ffv1", {"level": "3", "g": "1"}),
]
CODECS = {codec.name: codec for codec in _ALL}
_KEPT_LOSSLESS = {"v210", "qtrle", "png", "utvideo", "huffyuv", "ffvhuff", "magicyuv"}
_ALIASES = {"h265": "hevc", "libx264": "h264", "libx265": "hevc", "prores_ks": "prores", "dnxhd": "dnxhr"}


@dataclass(frozen=True)
class Container:
    muxer: str
    families: tuple[str, ...]
    """The codecs that it takes. The first is used when it cannot take the plate's own."""


_MP4 = Container("mp4", ("h264", "hevc"))
CONTAINERS = {
    ".mov": Container("mov", ("prores", "dnxhr", "h264", "hevc", "v210", "qtrle", "png")),
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mkv": Container("matroska", ("ffv1", "prores", "dnxhr", "h264", "hevc", "utvideo", "huffyuv", "ffvhuff")),
    ".mxf": Container("mxf", ("dnxhr", "prores")),
    ".avi": Container("avi", ("ffv1", "utvideo", "huffyuv", "ffvhuff", "magicyuv")),
}


def codec_of(context: Any, opening: bytes) -> Codec | None:
    """The codec that writes a stream as it came, or None for a delivery format that is not written."""
    name, profile = context.codec.canonical_name, (context.profile or "").lower()
    if name == "prores":
        known = {"proxy": "proxy", "lt": "lt", "standard": "422", "hq": "hq", "4444": "4444", "xq": "4444xq"}
        return CODECS[f"prores_{known.get(profile) or ('4444' if '444' in context.pix_fmt else 'hq')}"]
    if name == "dnxhd":
        return CODECS.get(profile.replace(" ", "_")) or _member("dnxhr", layout_of(context.pix_fmt))
    if name in ("h264", "hevc"):
        lossless = b" lossless " in opening or (b" rc=cqp " in opening and b" qp=0\0" in opening)
        codec = CODECS[f"{name}_lossless" if lossless else name]
        rgb = name == "h264" and context.pix_fmt == "gbrp"
        return Codec(codec.name, "libx264rgb", codec.options) if rgb else codec
    if name in ("ffv1", "rawvideo"):
        return CODECS["ffv1"]
    return Codec(name, name) if name in _KEPT_LOSSLESS else None


def audio_name(stream: Any) -> str:
    return str(stream.codec_context.codec.canonical_name) if stream.codec_context else "unknown"


def default_suffix(path: Path, codec: Codec | None, audio: list[str]) -> str:
    """The plate's own container where it takes the plate's codec; else MOV, or Matroska for what MOV refuses."""
    own = CONTAINERS.get(path.suffix.lower())
    if own and codec and codec.family in own.families:
        return path.suffix
    with av.open(io.BytesIO(), "w", format="mov") as mov:
        # The MOV muxer lists these for MP4's sake, and refuses them in MOV.
        taken = mov.supported_codecs - {"opus", "flac", "vorbis", "truehd"}
    fits = codec is None or codec.family in CONTAINERS[".mov"].families
    return ".mov" if fits and taken.issuperset(audio) else ".mkv"


def choose_container(path: Path) -> Container:
    if container := CONTAINERS.get(path.suffix.lower()):
        return container
    raise UsageError(f"cannot write {path}: use {', '.join(CONTAINERS)}, .exr, .dpx, .tif, .png or .jpg")


def choose_codec(path: Path, asked: str | None, own: Codec | None, plate: Layout) -> Codec:
    families = choose_container(path).families
    if asked is None:
        return own if own and own.family in families else _member(families[0], plate)
    name = asked.lower().replace("-", "_").replace("prores4", "prores_4")
    name = _ALIASES.get(name, name)
    if name not in CODECS and name not in ("prores", "dnxhr"):
        raise UsageError(f"--codec {asked} is unknown; use prores, dnxhr, {', '.join(CODECS)}")
    codec = CODECS.get(name) or (own if own and own.family == name else _member(name, plate))
    if codec.family not in families:
        fitting = " or ".join(suffix for suffix, other in CONTAINERS.items() if codec.family in other.families)
        raise UsageError(f"cannot write {path}: {path.suffix} cannot hold --codec {asked}; use {fitting}")
    return codec


def choose_layout(codec: Codec, plate: Layout, width: int, height: int) -> Layout:
    """The codec's pixel format that loses least of the plate's, and then the smallest."""

    def cost(layout: Layout) -> tuple[float, ...]:
        return (
            codec.family in ("h264", "hevc") and bool(width % layout.pitch[0] or height % layout.pitch[1]),
            layout.name != plate.name,
            layout.grey and not plate.grey,
            plate.alpha and not layout.alpha,
            max(0, plate.bits - layout.bits),
            sum(max(0, ours - theirs) for ours, theirs in zip(layout.pitch, plate.pitch, strict=True)),
            layout.rgb != (plate.rgb and codec.family not in ("dnxhr", "hevc")),
            layout.alpha,
            layout.bits,
            -sum(layout.pitch),
            layout.name != layout.planar_name or "yuvj" in layout.name,
        )

    layouts = [layout for layout in codec.layouts if not (layout.alpha and codec.family == "hevc")]
    return min(layouts, key=cost)


def _member(family: str, plate: Layout) -> Codec:
    """The profile of a family that loses nothing visible of the plate."""
    full = plate.pitch == (1, 1) and not plate.grey
    if family == "prores":
        return CODECS["prores_4444" if full or plate.alpha else "prores_hq"]
    if family == "dnxhr":
        return CODECS["dnxhr_444" if full else "dnxhr_hqx" if plate.bits > 8 else "dnxhr_hq"]
    return CODECS[family]
