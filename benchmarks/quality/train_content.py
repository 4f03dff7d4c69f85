"""Train the main-content model on WCXB, less its held-out sites, and write `model.json`.

    uv run --with lightgbm --with scikit-learn \\
        python -m benchmarks.quality.train_content [WCXB.jsonl.xz]

It also prints the F1 of cross-validation by site, the figure to tune by.
"""

import gc
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import lightgbm
import msgspec
import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from acrawl.content.html.document import Document
from acrawl.content.html.text import block_text
from acrawl.content.main import features
from acrawl.content.main.choice import choose
from acrawl.content.main.features import Guess, Predictor, Scorer, Survey
from acrawl.content.main.model import STEP, Leaf, Model, Weights
from acrawl.content.main.prune import read_layout
from benchmarks.quality import wcxb

FOLDS = 4
#: A name counts only if this many sites use it, so the model knows nothing of any one site.
LEAST_SITES = 8
FEATURES = (*features.PAGE_FEATURES, *features.BOX_FEATURES, *features.BLOCK_FEATURES)
TREES = 64
BOOSTING = {
    "objective": "cross_entropy",
    "boost_from_average": False,
    "num_leaves": 16,
    "learning_rate": 0.15,
    "max_bin": 31,
    "feature_fraction": 0.4,
    "min_sum_hessian_in_leaf": 100,
    "lambda_l2": 100,
    "num_threads": 1,
    "verbose": -1,
}


@dataclass
class Example:
    site: str
    fold: int
    survey: Survey
    meta: dict[str, str]
    words: list[Counter[str]]
    wanted: Counter[str]
    labels: list[float]

    def weights(self) -> list[float]:
        """About what a mistake on each block costs the page's F1."""
        sizes = [words.total() + 1 for words in self.words]
        scale, clutter = self.wanted.total() + 50, 0.3 * sum(sizes)
        return [
            min(0.15, size / (scale if label > 0.5 else scale + clutter))
            for size, label in zip(sizes, self.labels, strict=True)
        ]


def example_of(page: dict[str, Any]) -> Example:
    doc = Document(page["html"], page["url"] or "")
    survey = Survey(read_layout(doc.tree.body), doc.title)
    blocks = [wcxb.words(block_text(block.nodes)) for block in survey.layout.blocks]
    wanted = wcxb.words(page["content"])
    return Example(
        site=wcxb.site(page),
        fold=wcxb.site_hash(page) // 5 % FOLDS,
        survey=survey,
        meta=doc.meta,
        words=[*map(Counter, blocks)],
        wanted=Counter(wanted),
        labels=labels_of(blocks, wanted),
    )


def labels_of(blocks: list[list[str]], wanted: list[str]) -> list[float]:
    """The share of each block that the reference has. Each of its words is given out once."""
    matches = [*matches_of(blocks, wanted)]
    sure = [len(b) * (len(b) > 5 and m > 0.7) for b, m in zip(blocks, matches, strict=True)]

    def claim(n: int) -> tuple[bool, bool, float]:
        """Of two blocks with the same words, the one nearer to sure content gets them."""
        near = range(max(0, n - 12), min(len(blocks), n + 13))
        return (
            sure[n] > 0,
            matches[n] > 0.7,
            sum(sure[k] / (1 + abs(k - n)) for k in near if k != n),
        )

    left, labels = Counter(wanted), [0.0] * len(blocks)
    for n in sorted((n for n, match in enumerate(matches) if match > 0.3), key=claim, reverse=True):
        common = Counter(blocks[n]) & left
        if (share := common.total() / len(blocks[n])) > 0.4:
            labels[n] = share
            left.subtract(common)
    return labels


def matches_of(blocks: list[list[str]], wanted: list[str]) -> Iterator[float]:
    """The share of each block's words that are in a run of three that the reference has too."""
    runs = {tuple(wanted[n : n + 3]) for n in range(len(wanted))}
    joined = f" {' '.join(wanted)} "
    for words in blocks:
        if len(words) < 4:
            yield float(bool(words) and f" {' '.join(words)} " in joined)
        else:
            starts = [n for n in range(len(words)) if tuple(words[n : n + 3]) in runs]
            yield len({n + k for n in starts for k in range(3)}) / len(words)


def linear_rows(survey: Survey) -> Iterator[dict[str, float]]:
    """For each block, what the first pass multiplies each weight by."""
    rows = {survey.layout.boxes[0]: Counter[str]()}
    for box in survey.layout.boxes:
        for part in box.children:
            words = features.words(part.names)
            scale = (1 - survey.size(part) / survey.before[-1]) / (len(words) + 1) ** 0.5
            rows[part] = rows[box].copy()
            rows[part].update(dict.fromkeys(words, scale))
    for block, shape in zip(survey.layout.blocks, survey.shapes(), strict=True):
        yield {**rows[block], f"#{shape}": 1, "#linked": block.linked / block.size}


def fit_weights(examples: list[Example]) -> Weights:
    rows, sites = [], defaultdict(set)
    for example in examples:
        rows += (own := [*linear_rows(example.survey)])
        for name in set().union(*own):
            sites[name].add(example.site)
    known = {name: 1 for name, users in sites.items() if len(users) >= LEAST_SITES}
    names = DictVectorizer().fit([known])
    matrix = names.transform(rows)
    matrix.indices, matrix.indptr = matrix.indices.astype("i4"), matrix.indptr.astype("i4")
    labels, weights = targets(examples)
    weights **= 0.7
    fit = LogisticRegression(C=0.1, fit_intercept=False, max_iter=300)
    fit.fit(matrix, labels > 0.5, sample_weight=weights / weights.mean())
    found = dict(zip(names.feature_names_, fit.coef_[0].round(2).tolist(), strict=True))
    return Weights(
        names={name: weight for name, weight in found.items() if weight and name[0] != "#"},
        shapes=[found.get(f"#{shape}", 0.0) for shape in range(features.SHAPES)],
        linked=found["#linked"],
    )


def targets(examples: list[Example]) -> tuple[np.ndarray, np.ndarray]:
    labels = np.concatenate([example.labels for example in examples])
    weights = np.concatenate([example.weights() for example in examples])
    return labels, weights / weights.mean()


def tree_rows(example: Example, scorer: Scorer) -> np.ndarray:
    guess = Guess(example.survey, scorer)
    page = guess.page_row()
    boxes = {part.start: row for box, row in guess.box_rows() for part in box.children}
    blocks = zip(*guess.block_columns(), strict=True)
    return np.array([page + boxes[n] + row for n, row in enumerate(blocks)])


def fit_trees(examples: list[Example], scorers: list[Scorer], weights: Weights) -> Model:
    """The trees learn from guesses about sites that the guesser has not seen, as in real use."""
    rows = np.concatenate([tree_rows(example, scorers[example.fold]) for example in examples])
    labels, importance = targets(examples)
    booster = lightgbm.train(BOOSTING, lightgbm.Dataset(rows, labels, weight=importance), TREES)
    model = Model(weights, 0.0, [])
    for tree in booster.dump_model()["tree_info"]:
        leaves = [*leaves_of(tree["tree_structure"])]
        lowest = min(leaf.value for leaf in leaves)
        model.bias += lowest * STEP
        model.leaves += [Leaf(leaf.value - lowest, leaf.above, leaf.up_to) for leaf in leaves]
    return model


def leaves_of(root: dict[str, Any]) -> Iterator[Leaf]:
    stack: list[tuple[Any, dict[str, float], dict[str, float]]] = [(root, {}, {})]
    while stack:
        node, above, up_to = stack.pop()
        if "leaf_value" in node:
            yield Leaf(round(node["leaf_value"] / STEP), [*above.items()], [*up_to.items()])
        else:
            test = {FEATURES[node["split_feature"]]: float(f"{node['threshold']:.4g}")}
            stack.append((node["left_child"], above, up_to | test))
            stack.append((node["right_child"], above | test, up_to))


def score(example: Example, predictor: Predictor) -> float:
    keep = choose(example.survey, predictor.chances(example.survey), example.meta)
    found = Counter[str]()
    for words, kept in zip(example.words, keep, strict=True):
        found.update(words if kept else ())
    return wcxb.f1(found, example.wanted)


def main(path: Path) -> None:
    gc.disable()
    everything = [example_of(page) for page in wcxb.pages(path) if not wcxb.held_out(page)]
    examples = [example for example in everything if example.labels]
    others = [[e for e in examples if e.fold != fold] for fold in range(FOLDS)]
    scorers = [Scorer(fit_weights(rest)) for rest in others]
    scores = [float(not e.wanted) for e in everything if not e.labels]
    for fold, rest in enumerate(others):
        predictor = Predictor(fit_trees(rest, scorers, scorers[fold].weights))
        scores += [score(e, predictor) for e in examples if e.fold == fold]
    print(f"Cross-validated F1 on {len(scores):,} pages: {fmean(scores):.4f}")
    model = fit_trees(examples, scorers, fit_weights(examples))
    Path(features.__file__).with_name("model.json").write_bytes(msgspec.json.encode(model) + b"\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else wcxb.DATA)
