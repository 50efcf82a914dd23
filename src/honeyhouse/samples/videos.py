"""Short videos and what viewers did with them.

Finishing depends on the viewer, the video's length, its subject and its sound. Liking depends on the
viewer, the author, a face and the pictures.
"""

from __future__ import annotations

import json
import math
import random
from dataclasses import dataclass
from typing import Any

_SUBJECTS = 8
_CITIES = 20
_STYLES = 4
_EMBEDDING = 128


@dataclass(frozen=True)
class _Video:
    """One video. As in the real data, -1 stands for an unknown city, tune or duration.

    `sound` and `look` are styles, which show only in the video's audio and visual features.
    """

    id: int
    author: int
    city: int
    music: int
    published: int
    duration: int
    subject: int
    faces: list[dict[str, Any]]
    sound: int
    look: int


def files(actions: int = 4000, users: int = 100, items: int = 800, seed: int = 5) -> dict[str, list[str]]:
    """The lines of each of the five source tables."""
    rng = random.Random(seed)
    videos = [_video(rng, number) for number in range(items)]
    viewers = [(uid, _city(rng), rng.gauss(0, 1), rng.gauss(0, 1)) for uid in range(users)]
    fame = [1 / (rank + 5) for rank in range(items)]
    rows = []
    for video in rng.choices(videos, fame, k=actions):
        uid, city, patience, warmth = rng.choice(viewers)
        length = math.log(video.duration / 12) if video.duration > 0 else 0
        beauty = max((face["beauty"] for face in video.faces), default=0.4)
        finish = _happens(rng, patience - length + (video.subject % 3 - 1) * 0.7 + _appeal(video.sound))
        author_appeal = 1.2 if video.author % 5 == 0 else 0
        liked = _happens(rng, -2.6 + warmth + 3 * (beauty - 0.5) + author_appeal + _appeal(video.look))
        row = (uid, city, video.id, video.author, video.city, rng.choice((0, 0, 0, 1, 2)), finish, liked)
        rows.append((*row, video.music, uid + 1000, video.published, video.duration))
    titles = [{"item_id": each.id, "title_features": _title(rng, each.subject)} for each in videos]
    faces = [{"item_id": each.id, "face_attrs": each.faces} for each in videos]
    return {
        "video_actions": ["\t".join(map(str, row)) + "\n" for row in rows],
        "video_titles": [json.dumps(each) + "\n" for each in titles if each["title_features"]],
        "video_faces": [json.dumps(each) + "\n" for each in faces],
        "video_audio": _embeddings(rng, "audio_feature_128_dim", {each.id: each.sound for each in videos}),
        "video_visual": _embeddings(rng, "video_feature_dim_128", {each.id: each.look for each in videos}),
    }


def _appeal(style: int) -> float:
    """What a style adds to the log odds, from -1.2 to 1.2."""
    return 0.8 * (style - (_STYLES - 1) / 2)


def _embeddings(rng: random.Random, field: str, styles: dict[int, int]) -> list[str]:
    """JSON lines of numbers scattered around each style's own. One video in ten has none."""
    centres = [[rng.random() for _ in range(_EMBEDDING)] for _ in range(_STYLES)]
    lines = []
    for item, style in styles.items():
        if rng.random() < 0.9:
            numbers = [round(rng.gauss(centre, 0.5), 3) for centre in centres[style]]
            lines.append(json.dumps({"item_id": item, field: numbers}) + "\n")
    return lines


def _happens(rng: random.Random, log_odds: float) -> int:
    return int(rng.random() < 1 / (1 + math.exp(-log_odds)))


def _city(rng: random.Random) -> int:
    return rng.randrange(_CITIES) if rng.random() < 0.85 else -1


def _video(rng: random.Random, number: int) -> _Video:
    usual = 3 + int(rng.lognormvariate(2, 0.6))
    [duration] = rng.choices((usual, rng.randint(301, 900), -1), (97, 2, 1))
    faces = [
        {
            "gender": rng.randrange(2),
            "beauty": round(rng.betavariate(4, 4), 2),
            "relative_position": [round(rng.uniform(0.1, 0.5), 2) for _ in range(4)],
        }
        for _ in range(rng.choices((0, 1, 2), (46, 44, 10))[0])
    ]
    music = rng.randrange(30) if rng.random() < 0.36 else -1
    published = 53_085_000_000 + rng.randrange(14 * 86400)
    author = rng.randrange(60)
    sound = rng.randrange(_STYLES)
    look = rng.randrange(_STYLES)
    return _Video(
        number, author, _city(rng), music, published, duration, number % _SUBJECTS, faces, sound, look
    )


def _title(rng: random.Random, subject: int) -> dict[str, int]:
    """Each subject has twelve words of its own. One video in six has no title."""
    words = [subject * 12 + rng.randrange(12) for _ in range(rng.choice((0, 4, 5, 6, 7, 8)))]
    return {str(word): words.count(word) for word in sorted(words)}
