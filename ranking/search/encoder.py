"""Turns text into unit vectors, with a mean-pooled sentence model in ONNX form."""

import math
import os
import re

# Unless this is set when it loads, onnxruntime stores a device id and reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from ranking.search.download import Files

# The length that the default model was trained on, less its two marker tokens.
PASSAGE_TOKENS = 126
# Bounds the work for one post. Beyond about 3,000 words, passages are spread evenly.
MAX_PASSAGES = 32
# The tokenizer cuts a word that it lacks into pieces, and their length tells what kind it is:
# "lay-over" is a word, "es-press-o" may be one, and "x-q-z-v" is not. As (letters a piece, credit).
WORD_CREDITS = ((3.5, 1), (2.5, 0.34), (2, 0.26))
# They share no subject, so their mean is what short texts have in common for being short.
UNRELATED_WORDS = (
    "thing time people good yes day work place water hand red new go one word name home food game "
    "man ok it life world paper stone"
)


class Encoder:
    """Safe to share between threads."""

    def __init__(self, files: Files) -> None:
        tokenizer = Tokenizer.from_file(files.tokenizer)
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        self._opening, self._closing = self._tokenizer.encode("").ids
        markers = {token.content: key for key, token in self._tokenizer.added_tokens.items()}
        self._unknown = markers.get("[UNK]", markers.get("<unk>"))

        options = onnxruntime.SessionOptions()
        # The other cores are serving requests, and an arena never shrinks after a long text.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            files.network, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self.dimensions = len(self._vector([]))
        mean = np.mean(
            [self._vector(self._tokens(word)) for word in UNRELATED_WORDS.split()], axis=0
        )
        self.shortness: np.ndarray = mean / np.linalg.norm(mean)

    def query(self, text: str) -> np.ndarray | None:
        """None if the model can read none of the text."""
        tokens = self._tokens(text)[:PASSAGE_TOKENS]
        return self._vector(tokens) if tokens else None

    def post(self, title: str, body: str) -> np.ndarray:
        """A row for the title alone, and one for each passage of the whole text."""
        heading, text = self._tokens(title), self._tokens(body)
        passages = [heading[:PASSAGE_TOKENS]] if heading else []
        if text:
            passages += _passages(heading + text)
        return np.array([self._vector(tokens) for tokens in passages]).reshape(-1, self.dimensions)

    def familiarity(self, text: str) -> float:
        """The share of the text's tokens that belong to words which the model knows."""
        known, total = 0.0, 0
        for word in re.findall(r"[^\W_]+", text):
            pieces = len(self._tokens(word))
            total += pieces or len(word)
            earned = (credit for letters, credit in WORD_CREDITS if len(word) >= letters * pieces)
            known += 1 if pieces == 1 else pieces * next(earned, 0)
        return known / total if total else 0

    def _tokens(self, text: str) -> list[int]:
        encoding = self._tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=True
        )
        # All unreadable texts would otherwise mean the same thing.
        return [token for token in encoding.ids if token != self._unknown]

    def _vector(self, tokens: list[int]) -> np.ndarray:
        # One text at a time: in a quantized model, a vector varies with the rest of its batch.
        ids = np.array([[self._opening, *tokens, self._closing]], np.int64)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states = self._session.run(None, {name: offered[name] for name in self._inputs})[0]
        mean = states[0].mean(axis=0)
        return mean / np.linalg.norm(mean)


def _passages(tokens: list[int]) -> list[list[int]]:
    """Full windows from the first token to the last, overlapping as needed."""
    count = min(math.ceil(len(tokens) / PASSAGE_TOKENS), MAX_PASSAGES)
    starts = np.linspace(0, max(len(tokens) - PASSAGE_TOKENS, 0), count, dtype=int)
    return [tokens[start : start + PASSAGE_TOKENS] for start in starts]
