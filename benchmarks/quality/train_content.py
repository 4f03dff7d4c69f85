"""Train the main-content model on both corpora, less their held-out sites; write `model.json`.

    uv run --with lightgbm --with scikit-learn python -m benchmarks.quality.train_content [FOLDER]

It also prints the F1 of cross-validation by site, the figures to tune by.
"""

import gc
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from statistics import fmean
from typing import Any

import lightgbm
import msgspec
import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from acrawl.content.main import features, names
from acrawl.content.main.choice import choose
from acrawl.content.main.features import Guess, Predictor, Scorer, Survey
from acrawl.content.main.manual import manual_body
from acrawl.content.main.model import STEP, Leaf, Model, Weights
from benchmarks.quality import segments, wcxb
from benchmarks.quality.content_examples import Example, Page, example_of

FOLDS = 4
#: A name counts only if this many sites use it, so the model knows nothing of any one site.
LEAST_SITES = 6
FEATURES = (*features.PAGE_FEATURES, *features.BOX_FEATURES, *features.BLOCK_FEATURES)
TREES = 48
BOOSTING = {
    "objective": "cross_entropy",
    "boost_from_average": False,
    "num_leaves": 20,
    "learning_rate": 0.19,
    "max_bin": 31,
    "feature_fraction": 0.4,
    "min_sum_hessian_in_leaf": 50,
    "lambda_l2": 100,
    "num_threads": 1,
    "verbose": -1,
}


def fold_of(example: Example) -> int:
    return wcxb.site_hash(example.page) // 15 % FOLDS


def linear_rows(survey: Survey) -> Iterator[dict[str, float]]:
    """For each block, what the first pass multiplies each weight by."""
    rows = {survey.layout.boxes[0]: Counter[str]()}
    for box in survey.layout.boxes:
        for part in box.children:
            words = names.words(part.names)
            scale = (1 - survey.size(part) / survey.before[-1]) / (len(words) + 1) ** 0.5
            rows[part] = rows[box].copy()
            for stem in names.stems(words):
                rows[part][stem] += scale
    for block, shape in zip(survey.layout.blocks, survey.shapes(), strict=True):
        yield {**rows[block], f"#{shape}": 1, "#linked": block.linked / block.size}


def fit_weights(examples: list[Example]) -> Weights:
    rows, sites = [], defaultdict(set)
    for example in examples:
        rows += (own := [*linear_rows(example.survey)])
        for name in set().union(*own):
            sites[name].add(wcxb.site(example.page))
    known = {name: 1 for name, users in sites.items() if len(users) >= LEAST_SITES}
    columns = DictVectorizer().fit([known])
    matrix = columns.transform(rows)
    matrix.indices, matrix.indptr = matrix.indices.astype("i4"), matrix.indptr.astype("i4")
    labels, weights = targets(examples)
    weights **= 0.7
    fit = LogisticRegression(C=0.04, fit_intercept=False, max_iter=300)
    fit.fit(matrix, labels > 0.5, sample_weight=weights / weights.mean())
    found = dict(zip(columns.feature_names_, fit.coef_[0].round(2).tolist(), strict=True))
    return Weights(
        names={name: weight for name, weight in found.items() if weight and name[0] != "#"},
        shapes=[found.get(f"#{shape}", 0.0) for shape in range(features.SHAPES)],
        linked=found["#linked"],
    )


def targets(examples: list[Example]) -> tuple[np.ndarray, np.ndarray]:
    labels = np.concatenate([example.labels for example in examples])
    weights = np.concatenate([example.weights for example in examples])
    return labels, weights / weights.mean()


def tree_rows(example: Example, scorer: Scorer) -> np.ndarray:
    guess = Guess(example.survey, scorer)
    page = guess.page_row()
    boxes = {part.start: row for box, row in guess.box_rows() for part in box.children}
    blocks = zip(*guess.block_columns(), strict=True)
    return np.array([page + boxes[n] + row for n, row in enumerate(blocks)])


def fit_trees(examples: list[Example], scorers: list[Scorer], weights: Weights) -> Model:
    """The trees learn from guesses about sites that the guesser has not seen, as in real use."""
    rows = np.concatenate([tree_rows(example, scorers[fold_of(example)]) for example in examples])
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


def content(example: Example, predictor: Predictor) -> str:
    survey, meta = example.survey, example.meta
    keep = manual_body(survey.layout, meta) or choose(survey, predictor.chances(survey), meta)
    return " ".join(compress(example.texts, keep))


def training_pages(folder: Path) -> list[Page]:
    """A site that either corpus holds out is left out of both."""
    both = [(c, page) for c in (wcxb, segments) for page in wcxb.pages(folder / c.DATA.name)]
    unseen = {wcxb.site(page) for corpus, page in both if corpus.held_out(page)}
    return [page for _, page in both if wcxb.site(page) not in unseen]


def cross_validate(examples: list[Example], scorers: list[Scorer]) -> None:
    scores, marks = [], Counter[str]()
    for fold, scorer in enumerate(scorers):
        rest = [example for example in examples if fold_of(example) != fold]
        predictor = Predictor(fit_trees(rest, scorers, scorer.weights))
        for example in (example for example in examples if fold_of(example) == fold):
            page, text = example.page, content(example, predictor)
            if "with" in page:
                marks += segments.marks(page, text)
            else:
                scores.append(wcxb.score(page, text))
    print(f"Cross-validated F1 on {len(scores):,} pages of WCXB: {fmean(scores):.4f}")
    print(f"On {len(examples) - len(scores)} of segments: {segments.scores(marks)['F1']:.4f}")


def main(folder: Path) -> None:
    gc.disable()
    examples = [example for page in training_pages(folder) if (example := example_of(page)).labels]
    others = ([e for e in examples if fold_of(e) != fold] for fold in range(FOLDS))
    scorers = [Scorer(fit_weights(rest)) for rest in others]
    cross_validate(examples, scorers)
    model = fit_trees(examples, scorers, fit_weights(examples))
    Path(features.__file__).with_name("model.json").write_bytes(msgspec.json.encode(model) + b"\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else wcxb.DATA.parent)
