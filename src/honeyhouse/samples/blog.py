"""The articles of the imaginary blog on beekeeping: four topics, in English and in Chinese."""

from __future__ import annotations

import random
from dataclasses import dataclass

from honeyhouse.samples.traffic import SITE

# For each topic and language: its terms, and the places and institutions that it names.
_TOPICS = {
    "health": {
        "en": (
            "varroa mites foulbrood nosema treatment inspection virus larvae quarantine symptoms",
            "Cornell University, New Zealand, Scotland",
        ),
        "zh": ("螨虫 病毒 幼虫 防治 检查 消毒 症状 隔离", "浙江大学, 杭州, 新西兰"),
    },
    "honey": {
        "en": (
            "harvest extractor jars crystals moisture mead flavour strainer labels market",
            "Borough Market, London, Provence",
        ),
        "zh": ("蜂蜜 结晶 水分 过滤 装瓶 口味 市场 价格", "云南, 昆明, 上海"),
    },
    "plants": {
        "en": (
            "clover lavender nectar pollen orchard blossom meadow heather seeds garden",
            "Kew Gardens, California, Yorkshire",
        ),
        "zh": ("油菜 槐花 花粉 花蜜 果园 花期 种子 草地", "中国科学院, 青海, 四川"),
    },
    "gear": {
        "en": (
            "smoker frames veil gloves cedar foundation feeder insulation paint workshop",
            "Slovenia, Ontario, Black Forest",
        ),
        "zh": ("蜂箱 手套 面罩 木材 保温 油漆 工具 底板", "山东, 北京, 黑龙江"),
    },
}
_TITLES = {
    "en": ("Notes on {} and {}", "More about {} and {}", "From {} to {}", "A guide to {} and {}"),
    "zh": ("{}与{}入门", "关于{}和{}", "{}和{}的经验"),
}
_SENTENCES = {
    "en": (
        "We had {0} and {1} in {place}.",
        "What about {0} in {place}?",
        "There is more to {0} than {1}.",
        "Before the {0}, there is the {1}.",
        "With bees, {0} and {1} are not the same.",
    ),
    "zh": (
        "我们在{place}有{0}和{1}。",
        "{place}的{0}呢？",
        "这是{0}，那是{1}。",
        "有了{0}，也就有了{1}。",
    ),
}
_ARTICLES = {"en": 10, "zh": 5}


@dataclass(frozen=True)
class Article:
    """One post of the blog.

    `terms` are the three that it dwells on, of which the first two are in its title.
    """

    url: str
    title: str
    body: str
    topic: str
    language: str
    terms: tuple[str, ...]


def articles(seed: int = 2) -> list[Article]:
    """Every article of the blog. The same seed gives the same ones."""
    rng = random.Random(seed)
    return [
        _article(rng, topic, language, number)
        for topic in _TOPICS
        for language, count in _ARTICLES.items()
        for number in range(1, count + 1)
    ]


def _article(rng: random.Random, topic: str, language: str, number: int) -> Article:
    terms, places = _TOPICS[topic][language]
    own = rng.sample(terms.split(), 3)
    place = rng.choice(places.split(", "))
    pool = own * 3 + terms.split()
    sentences = (
        each.format(*rng.sample(pool, 2), place=place)
        for each in rng.choices(_SENTENCES[language], k=rng.randint(12, 20))
    )
    return Article(
        f"{SITE}/{language}/{topic}/{number}",
        rng.choice(_TITLES[language]).format(*own),
        (" " if language == "en" else "").join(sentences),
        topic,
        language,
        tuple(own),
    )
