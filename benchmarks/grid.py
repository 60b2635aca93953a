"""Train the main GRID pair, swap the test clips both ways and onto strangers, and score them with the judge.

python benchmarks/grid.py FOOTAGE/grid --scorer judge.py --python JUDGE_ENV/bin/python --project WORK
"""

from argparse import Namespace
from pathlib import Path

from commands import faceswap3d, run_flags, score, scoring_parser

SWAPS = [
    ("s04", "s01/test/*"),
    ("s01", "s04/test/*"),
    ("s04", "s04/test/*"),
    ("s01", "s04/other_light/*"),
    ("s01", "others/singles/[bl]*"),
    ("s04", "others/s3[34]/[bl]*"),
]
NO_MATCHING = ("--grain", 0, "--defocus", 0)


def prepare(footage: Path, project: Path) -> None:
    for name in ("s01", "s04"):
        faceswap3d("prep", footage / name / "train", "--as", name, "--consent", "GRID", "--project", project)


def judged(arguments: Namespace, source: str, pattern: str, flags: tuple[object, ...]) -> dict[str, float]:
    plates, clips = (sorted(arguments.footage.glob(each)) for each in (pattern, f"{source}/train/*"))
    swaps = [arguments.project / "swaps" / f"{source}_on_{plate.stem}.mkv" for plate in plates]
    for plate, swap in zip(plates, swaps, strict=True):
        faceswap3d(
            "swap", plate, "--source", source, "-o", swap, "--codec", "ffv1", *flags, "--project", arguments.project
        )
    return score(arguments, "--json", "--plates", *plates, "--swaps", *swaps, "--source", *clips)


def main() -> None:
    arguments = scoring_parser(__doc__, preset="draft", minutes=5.0, steps=0, matching="off").parse_args()
    prepare(arguments.footage, arguments.project)
    print(
        "train:", faceswap3d("train", "s04", "s01", *run_flags(arguments), "--project", arguments.project), flush=True
    )
    for source, pattern in SWAPS:
        scores = judged(arguments, source, pattern, NO_MATCHING if arguments.matching == "off" else ())
        print(f"{source} onto {pattern}:", scores, flush=True)


if __name__ == "__main__":
    main()
