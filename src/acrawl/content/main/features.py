"""How likely each block is to be content, in two passes.

The first is linear: it adds up weights for the names of the elements around a block and for the
block's shape. That guess, times the block's size, is its *mass*. The second pass asks boosted
trees, mostly about where the page's mass lies as seen from the block.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, compress, count, repeat
from math import sqrt, tanh

from acrawl.content.html.document import Document
from acrawl.content.main.asides import asides
from acrawl.content.main.headline import headline
from acrawl.content.main.layout import Layout, Part
from acrawl.content.main.model import Features, Model, Totals, Weights, trained
from acrawl.content.main.names import stems, words

PAGE_FEATURES = ("page_size", "page_mean", "page_linked", "page_block_size", "page_core")
BOX_FEATURES = (
    *("box_mean", "box_lift", "branch_mean", "box_prose", "twins"),
    *("fork_share", "fork_height", "best_name", "worst_name"),
)
BLOCK_FEATURES = (
    *("guess", "name", "size", "kind", "linked", "pictured"),
    *("kin", "rest_of_box", "from_title", "clutter_from_title", "mass_before", "past_bulk"),
)
SHAPES = 12 * 8

_KINDS = {"p": 1, "ul": 2, "ol": 2, "table": 3, "pre": 4, "h4": 5, "h3": 6, "h2": 7, "h1": 8}
_WIDE_STOPS = tuple(stop.encode() for stop in "。！？：।؟")

_HOPELESS = -9.0
_LIFT = BOX_FEATURES.index("box_lift")
#: The trees are not asked about a box that looks this much less like content than its page.
_LEAST_LIFT = 0.25

Row = tuple[float, ...]


class Survey:
    """What can be said of a page's blocks before any model is asked."""

    def __init__(self, layout: Layout, doc: Document) -> None:
        self.layout = layout
        self.title = headline(layout.blocks, doc)
        self.aside = asides(layout, self.title, doc)
        #: The size of all the blocks before each one.
        self.before = [0, *accumulate([block.size for block in layout.blocks])]

    def size(self, part: Part) -> int:
        return self.before[part.end] - self.before[part.start]

    def shapes(self) -> list[int]:
        """For each block, one number for its size, its last character, repetition and place."""
        first = self.title.start if self.title else 0
        blocks = self.layout.blocks
        copies = Counter([block.text for block in blocks])
        return [
            (block.size.bit_length() if block.size < 2048 else 11) * 8
            + (block.text[-1] in b".!?:" or block.text.endswith(_WIDE_STOPS)) * 4
            + (copies[block.text] > 1) * 2
            + (block.start < first)
            for block in blocks
        ]


class Scorer:
    """Gives the words of a name a weight. The pages of a site use the same few names."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.weigh = lru_cache(4096)(self._weigh)

    def _weigh(self, names: str) -> float:
        found = words(names)
        return sum(map(self.weights.names.get, stems(found), repeat(0.0))) / sqrt(len(found) + 1)


class Guess:
    """The first pass over a page, and the features that it gives the second."""

    def __init__(self, survey: Survey, scorer: Scorer) -> None:
        self.survey = survey
        self.blocks, self.boxes = survey.layout.blocks, survey.layout.boxes
        self.names = [0.0] * len(self.blocks)
        #: Where the box of each block ends.
        self.box_ends = [0] * len(self.blocks)
        self.odds = self._odds(scorer)
        for number in compress(count(), survey.aside):
            self.odds[number] = _HOPELESS
        self.masses = masses = [
            block.size * (0.5 + 0.5 * tanh(odds / 2))
            for block, odds in zip(self.blocks, self.odds, strict=True)
        ]
        #: The mass of all the blocks before each one.
        self.before = [0.0, *accumulate(masses)]
        self.total = self.before[-1] + 1e-9
        self.prose = self._prose()
        self.core = max(self.boxes, key=self.prose.__getitem__)

    def _odds(self, scorer: Scorer) -> list[float]:
        weigh, before, names = scorer.weigh, self.survey.before, self.names
        whole = before[-1]
        inherited, ends = names.copy(), self.box_ends
        #: For each box, the sum, the highest and the lowest of the weights down to it.
        self.paths = {self.boxes[0]: (0.0, 0.0, 0.0)}
        for box in self.boxes:
            path, best, worst = self.paths[box]
            for part in box.children:
                weight = weigh(part.names)
                # The name of something that holds the whole page tells nothing apart.
                own = weight * (1 - (before[part.end] - before[part.start]) / whole)
                if part.children:
                    highest = best if best > weight else weight
                    self.paths[part] = (path + own, highest, worst if worst < own else own)
                else:
                    names[part.start], ends[part.start] = own, box.end
                    inherited[part.start] = path + own
        shapes, linked = scorer.weights.shapes, scorer.weights.linked
        return [
            path + shapes[shape] + linked * block.linked / block.size
            for block, path, shape in zip(self.blocks, inherited, self.survey.shapes(), strict=True)
        ]

    def _prose(self) -> dict[Part, float]:
        """For each box, the unlinked mass of its own blocks and half that of its boxes' own."""
        prose = dict.fromkeys(self.boxes, 1e-9)
        own: dict[Part, float] = {}
        masses = self.masses
        for box in reversed(self.boxes):
            near = far = 0.0
            for part in box.children:
                if part.children:
                    far += own[part]
                else:
                    near += masses[part.start] * (1 - part.linked / part.size)
            own[box] = near
            prose[box] += near + far / 2
        return prose

    def page_row(self) -> Row:
        size = self.survey.before[-1]
        linked = sum([block.linked for block in self.blocks])
        core = self.prose[self.core] / self.total
        return size, self.total / size, linked / size, size / len(self.blocks), core

    def box_rows(self) -> Iterator[tuple[Part, Row]]:
        """Each box with its features.

        Its *branch* is the largest box around it with under half of the mass. Its *fork* is the
        smallest box around both it and the core, the box with the most prose.
        """
        before, sizes, total, core = self.before, self.survey.before, self.total, self.core
        page_mean, most_prose = total / sizes[-1], self.prose[core]
        height = sum([box.start <= core.start and core.end <= box.end for box in self.boxes])
        around = {self.boxes[0]: (-1.0, 1.0, height)}
        twins = Counter([box.names for box in self.boxes])
        for box in self.boxes:
            branch_mean, fork_share, height = around[box]
            start, end = box.start, box.end
            mass = before[end] - before[start]
            mean = mass / (sizes[end] - sizes[start])
            if start <= core.start and core.end <= end:
                fork_share, height = mass / total, height - 1
            if branch_mean < 0 and mass < total / 2:
                branch_mean = mean
            seen_from_within = branch_mean, fork_share, height
            for part in box.children:
                if part.children:
                    around[part] = seen_from_within
            _, best, worst = self.paths[box]
            branch = mean if branch_mean < 0 else branch_mean
            prose = self.prose[box] / most_prose
            lift = mean / page_mean
            alike = twins[box.names]
            yield box, (mean, lift, branch, prose, alike, fork_share, height, best, worst)

    def block_columns(self) -> list[Sequence[float]]:
        """The features of the blocks, a list for each. The *bulk* holds most of the mass."""
        survey, blocks, before, total = self.survey, self.blocks, self.before, self.total
        title, count = survey.title.start if survey.title else 0, len(blocks)
        bulk = next(
            (b for b in reversed(self.boxes) if before[b.end] - before[b.start] > 0.55 * total),
            self.boxes[0],
        )
        at_title = survey.before[title] - before[title]
        return [
            self.odds,
            self.names,
            [block.size for block in blocks],
            [_KINDS.get(block.tag, 0) for block in blocks],
            [block.linked / block.size for block in blocks],
            [*map(survey.layout.pictured.__contains__, range(count))],
            self._kin(),
            [before[end] - mass for end, mass in zip(self.box_ends, before[1:], strict=True)],
            [*range(-title, count - title)],
            [survey.before[n] - before[n] - at_title for n in range(count)],
            [mass / total for mass in before[:-1]],
            [-1.0] * bulk.start + [0.0] * (bulk.end - bulk.start) + [1.0] * (count - bulk.end),
        ]

    def _kin(self) -> list[float]:
        """For each block, the share of the mass that is in blocks with the same names."""
        names = [block.names for block in self.blocks]
        shares = dict.fromkeys(names, 0.0)
        for name, mass in zip(names, self.masses, strict=True):
            shares[name] += mass / self.total
        return [*map(shares.__getitem__, names)]


class Predictor:
    """Both passes."""

    def __init__(self, model: Model) -> None:
        self.scorer = Scorer(model.weights)
        self.totals = Totals(model.leaves, model.bias)
        self.page, self.box, self.block = (
            Features(model.leaves, names) for names in (PAGE_FEATURES, BOX_FEATURES, BLOCK_FEATURES)
        )

    def chances(self, survey: Survey) -> list[float]:
        """For each block, the chance that it is content."""
        guess = Guess(survey, self.scorer)
        of_page = self.page.allow(guess.page_row())
        leaves = [0] * len(guess.blocks)
        for box, row in guess.box_rows():
            of_box = self.box.allow(row, of_page) if row[_LIFT] >= _LEAST_LIFT else 0
            for part in box.children:
                leaves[part.start] = of_box
        columns = (compress(column, leaves) for column in guess.block_columns())
        totals = self.totals.of(self.block.allow_each(columns, filter(None, leaves)))
        chances = [0.0] * len(leaves)
        for number, total in zip(compress(count(), leaves), totals, strict=True):
            chances[number] = 0.5 + 0.5 * tanh(total / 2)
        return chances


@cache
def predictor() -> Predictor:
    return Predictor(trained())
