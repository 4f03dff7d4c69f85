"""The stage that asks the model about each page, for `--prompt`."""

from dataclasses import dataclass

from acrawl.base import lines
from acrawl.base.page import STAGE_KEYS
from acrawl.llm.model import Model
from acrawl.pipeline.draft import Draft


@dataclass
class ModelStage:
    model: Model

    def wants(self, draft: Draft) -> bool:
        # An unchanged page may have brought its answer from the previous crawl.
        return not (draft.info.error or draft.info.skipped) and draft.record["answer"] is None

    async def run(self, draft: Draft) -> None:
        record = lines.as_record(draft.info, draft.record)
        await self.model.annotate(record)
        draft.record.update({key: record[key] for key in STAGE_KEYS["prompt"]})
