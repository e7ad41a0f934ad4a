"""POST /corpora/{corpus}/predict"""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

from flows.queries.predict import Prediction
from flows.web.paths import CORPUS_PATH
from flows.web.state import get_explorer

MAX_TEXTS = 10_000

router = APIRouter(prefix=CORPUS_PATH)


class PredictionRequest(BaseModel, extra="forbid"):
    texts: Annotated[list[str], Field(max_length=MAX_TEXTS, fail_fast=True)]


@dataclass(frozen=True)
class PredictionEntry(Prediction):
    """An item of `dccc predict --json`. `id` is the text's position, from 1."""

    id: str
    run_id: int


@router.post("/predict", response_model=list[PredictionEntry])
async def predict_topics(corpus: str, body: PredictionRequest, request: Request) -> Response:
    """Predict each text's topic. Nothing is stored."""
    predictor = get_explorer(request).predictor
    run_id, predictions = await predictor.predict_texts(corpus, body.texts)
    entries = [
        {"id": str(position), **vars(prediction), "run_id": run_id}
        for position, prediction in enumerate(predictions, 1)
    ]
    return Response(to_json(entries), media_type="application/json")
