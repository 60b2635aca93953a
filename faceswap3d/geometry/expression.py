"""Expressions as landmark offsets from a performer's neutral face, in head space, and their transfer to another's."""

from functools import cache

import numpy as np
from scipy.spatial.distance import cdist

from faceswap3d.geometry.landmarks import BROWS, CHIN, EYES, IRISES, LIPS, MOUTH, SKIN_COUNT, Opening
from faceswap3d.geometry.template import mirror, prise, rigidity, template
from faceswap3d.geometry.transforms import smoothstep

EYE_CONTROLS = 6
MOUTH_CONTROLS = 8
_NEARLY_SHUT_MM = 10.0
_SHUT_GAP = 0.115  # what the landmark network leaves between shut lids, over the width of the eye
_WINK = (0.85, 0.5)  # how open the other eye is in a wink, and in a blink
_LAG = (0.55, 0.35)  # and how much more open than the first it is tracked


def gap(shapes: np.ndarray, opening: Opening) -> np.ndarray:
    """(...) how far the middle of an opening is open, in mm, for (..., 478, 3) landmarks."""
    middle = slice(len(opening.upper) // 2 - 1, len(opening.upper) // 2 + 2)
    return (shapes[..., opening.lower[middle], 1] - shapes[..., opening.upper[middle], 1]).mean(-1)


def eye_gaps(shapes: np.ndarray) -> np.ndarray:
    return np.stack([gap(shapes, eye) for eye in EYES], -1)


def neutral_of(shapes: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """A face at rest, eyes open and lips together, from (N, 478, 3) tracked shapes and a weight for each."""
    mouth, eyes = gap(shapes, MOUTH), eye_gaps(shapes).mean(1)
    open_eyes, shut_mouth = (
        np.quantile(values, q, weights=trust, method="inverted_cdf") for values, q in ((eyes, 0.6), (mouth, 0.1))
    )
    # The few frames with the lips shut may all be smiles, so follow the many near them back to where they would shut.
    ajar = np.maximum(mouth - shut_mouth, 0)
    weights = trust * np.exp(-ajar / _NEARLY_SHUT_MM - np.abs(eyes - open_eyes))
    weights /= weights.sum()
    usual = weights @ ajar
    slope = weights * (ajar - usual) / (weights @ (ajar - usual) ** 2 + 0.5)
    neutral = np.tensordot(weights - usual * slope, shapes, 1)
    neutral -= gap(neutral, MOUTH) * prise(MOUTH, 20)
    for eye in EYES:  # a still may catch a blink
        neutral += max(0.6 * gap(template(), eye) - gap(neutral, eye), 0) * prise(eye, 6)
    return neutral


def clean_expression(offsets: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    """Take out of (N, 478, 3) raw offsets what the landmark network invents as the head turns by `yaw` degrees.

    What the skull seems to do is error. The far side is hidden, so it copies the near side, and only the
    vertical can be measured from the side.
    """
    offsets = offsets - _skull_share() @ offsets
    turn = np.abs(yaw)[:, None, None]
    far = smoothstep(-5, 15, template()[:, :1] * np.sign(yaw)[:, None, None]) * smoothstep(15, 40, turn)
    twins = offsets[:, mirror()] * (-1, 1, 1)
    twins[:, SKIN_COUNT:, 0] *= -1  # both eyes look the same way
    offsets += far * (twins - offsets)
    sideways = 1 - 0.8 * smoothstep(15, 50, turn)
    offsets[:, :SKIN_COUNT, ::2] *= sideways * (1, 0.5)
    # From the side the jaw's landmarks slide with the outline, so the jaw follows the lips instead.
    guessed, drop = _jaw()
    return offsets + smoothstep(15, 35, turn) * guessed * (gap(offsets, MOUTH)[:, None, None] * drop - offsets)


@cache
def _jaw() -> tuple[np.ndarray, np.ndarray]:
    """(478, 1) the cheeks and chin, and (478, 3) how they move for each mm that the mouth opens."""
    points = template()
    x, y = points[:, :1], points[:, 1:2] - points[MOUTH.upper[5], 1]
    guessed = smoothstep(3, 14, cdist(points, points[LIPS.contour + MOUTH.contour]).min(1, keepdims=True))
    hinge = smoothstep(-0.8 * np.abs(x), 0.4 * np.abs(x) + 5, y) * (1 - 0.6 * smoothstep(20, 70, np.abs(x)))
    return guessed * smoothstep(-50, -30, y), hinge * np.array([0, 0.8, 0.4])


@cache
def _skull_share() -> np.ndarray:
    """(478, 478) the smooth part of the rigid landmarks' offsets, carried to every landmark."""
    weights = np.exp(-((cdist(template(), template()) / 22) ** 2)) * rigidity() ** 2
    return weights / (weights.sum(1, keepdims=True) + 0.3)


def close_blinks(neutral: np.ndarray, expression: np.ndarray) -> np.ndarray:
    """Make the lids meet in a blink, and move together: tracked lids stop short, and one lags as if in a wink."""
    widths = np.array([np.ptp(neutral[eye.corners, 0]) for eye in EYES])
    shut = np.minimum(_SHUT_GAP * widths / eye_gaps(neutral), 0.6)
    tracked = eye_openness(neutral, expression)
    openness = np.minimum(tracked, (tracked - shut).clip(0) / (1 - shut))
    together = smoothstep(*_WINK, openness.max(-1, keepdims=True)) * smoothstep(*_LAG, np.abs(np.diff(tracked)))
    both = np.sqrt(openness.clip(0).prod(-1, keepdims=True))  # shut if either is
    return _with_openness(neutral, expression, openness + together * (both - openness))


def eye_openness(neutral: np.ndarray, expression: np.ndarray) -> np.ndarray:
    """(..., 2), 0 for a shut eye and 1 for the neutral one."""
    return 1 + eye_gaps(expression) / eye_gaps(neutral)


def retarget(expression: np.ndarray, performed_on: np.ndarray, neutral: np.ndarray) -> np.ndarray:
    """An expression for another neutral face, whose eyes open and shut by the same share."""
    return _with_openness(neutral, expression, eye_openness(performed_on, expression))


def _with_openness(neutral: np.ndarray, expression: np.ndarray, openness: np.ndarray) -> np.ndarray:
    """The lashes and the skin just above them ride on the lid, so that a blink stretches only the fold."""
    expression = expression.copy()
    for k, eye in enumerate(EYES):
        closing = (neutral[eye.lower, 1] - neutral[eye.upper, 1]) * (1 - openness[..., k, None])
        pull = _lid_pull(k)
        expression[..., 1] = expression[..., 1] * (1 - pull.sum(0)) + (expression[..., eye.lower, 1] + closing) @ pull
    return expression


@cache
def _lid_pull(side: int) -> np.ndarray:
    """(9, 478) how each landmark follows the points of an upper lid."""
    eye, points = EYES[side], template()
    distance = cdist(points[eye.upper, :2], points[:, :2])
    share = np.exp(-((distance - distance.min(0)) ** 2) / 4)
    above = points[:, 1] < points[eye.corners, 1].min()
    pull = share / share.sum(0) * smoothstep(11, 2, distance.min(0)) * above
    pull[:, eye.contour + IRISES[side] + BROWS[side]] = 0
    pull[np.arange(1, len(eye.upper) - 1), eye.upper[1:-1]] = 1
    return pull


def basic_moves() -> np.ndarray:
    """(K, 478, 3) ways in which any face moves, each by about 1 mm: the jaw, each lip and lid, the mouth, the brows."""
    points, across, down, back = template(), *np.eye(3)

    def near(indices: list[int], reach: float) -> np.ndarray:
        return np.exp(-((cdist(points, points[indices]).min(1, keepdims=True) / reach) ** 2))

    edges = [prise(MOUTH, 14), *(prise(eye, 5) / 2 for eye in EYES)]
    mouth, corners = near(LIPS.contour + MOUTH.contour, 14), near(LIPS.corners, 18)
    return np.stack(
        [
            *(2 * clipped(edge, 0) for edge in edges for clipped in (np.minimum, np.maximum)),
            2 * np.maximum(prise(MOUTH, 1e3), 0) * mouth + (1 - mouth) * _jaw()[1],
            *(mouth * direction for direction in (across, back)),
            *(corners * direction for direction in (across * np.tanh(points[:, :1] / 15), down, back)),
            *(near(brow, 12) * (1 - near(eye.contour, 6)) * down for brow, eye in zip(BROWS, EYES, strict=True)),
        ]
    )


def speech_modes(expression: np.ndarray, count: int) -> np.ndarray:
    """(count, 478, 3) the main ways in which the lower face moves in these frames, each of its usual size."""
    lower = smoothstep(-25, -10, template()[:, 1:2] - template()[LIPS.upper[5], 1])
    motion = ((expression - expression.mean(0)) * lower).reshape(len(expression), -1).astype(np.float32)
    strongest = np.linalg.eigh(motion @ motion.T)[1][:, ::-1][:, :count].T @ motion / np.sqrt(len(motion))
    return np.pad(strongest, ((0, count - len(strongest)), (0, 0))).reshape(count, -1, 3).astype(np.float32)


def controls(neutral: np.ndarray, expression: np.ndarray) -> np.ndarray:
    """(..., 14) numbers of about unit size that mean the same on any face: six for the eyes, then the mouth."""
    x, y = expression[..., 0], expression[..., 1]
    openness = eye_openness(neutral, expression)
    pupils, seen = [iris[0] for iris in IRISES], openness.mean(-1).clip(0, 1)
    left, right = LIPS.corners
    values = [
        *np.moveaxis(2.5 * (1 - openness), -1, 0),
        x[..., pupils].mean(-1) * seen / 2,
        y[..., pupils].mean(-1) * seen / 2,
        *(y[..., brow].mean(-1) / 2.5 for brow in BROWS),
        gap(expression, MOUTH) / 4,
        (x[..., right] - x[..., left]) / 4,
        y[..., LIPS.corners].mean(-1) / 3,
        y[..., MOUTH.upper[4:7]].mean(-1) / 2,
        y[..., CHIN] / 4,
        (gap(expression, LIPS) - gap(expression, MOUTH)) / 3,
        (x[..., right] + x[..., left]) / 6,
        (y[..., right] - y[..., left]) / 4,
    ]
    return np.stack(values, -1).astype(np.float32)
