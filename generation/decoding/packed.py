"""Reads all rows' new tokens as one packed sequence, so no row waits for another and nothing is padded.

The model is transformers' own. Only its attention function is ours, which keeps each row's keys and values in a slot
of one preallocated cache, and those of shared prompts once.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import torch
from transformers import AttentionInterface

from generation.decoding.reader import Query

# Plain scaled dot-product attention in every layer, with positions taken from position_ids. Each is tested.
PACKED_TYPES = frozenset({"gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3"})
ATTENTION = "evalsite_packed"

# Attention widths are rounded up to this, because oneDNN compiles a kernel for every new shape.
_BLOCK = 32


@dataclass(eq=False)
class _Slot:
    index: int
    prefix: tuple[int, ...] = ()
    tokens: list[int] = field(default_factory=list)

    def shared(self, query: Query) -> int:
        """How many of the query's tokens need not be read again. The last always is, for its logits."""
        if self.prefix != query.prefix:
            return 0
        most = min(len(self.tokens), len(query.tokens) - 1)
        if self.tokens[:most] == query.tokens[:most]:
            return most
        return next(place for place in range(most) if self.tokens[place] != query.tokens[place])


class PackedReader:
    def __init__(self, network: Any, prefixes: Iterable[tuple[int, ...]] = ()) -> None:
        self.network = network
        config = network.config
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        # [layer, key or value, slot, head, token, width]
        self.cache = torch.zeros(
            config.num_hidden_layers, 2, 0, heads, 0, width, dtype=network.dtype, device=network.device
        )
        self.slots: list[_Slot] = []
        self.free: list[_Slot] = []
        self.owned: dict[tuple[int, Hashable], list[_Slot]] = defaultdict(list)
        # The prefixes end to end, [layer, key or value, head, token, width], and where each one starts.
        self.starts: dict[tuple[int, ...], int] = {(): 0}
        self.shared = self.cache.sum(2)
        for prefix in prefixes:
            if prefix not in self.starts:
                self.starts[prefix] = self.shared.shape[3]
                self.shared = torch.cat([self.shared, _read_prefix(network, prefix)], dim=3)

    def release(self, dialogue: int) -> None:
        for owner in [owner for owner in self.owned if owner[0] == dialogue]:
            for slot in self.owned.pop(owner):
                slot.tokens = []
                self.free.append(slot)

    def logits(self, queries: list[Query]) -> torch.Tensor:
        slots = self._assign(queries)
        self._move_to_front(slots)
        step = _Step(self, sorted(zip(slots, queries, strict=True), key=lambda pair: pair[0].index))
        for slot, query in zip(slots, queries, strict=True):
            slot.tokens = query.tokens
        rows = torch.tensor([slot.index for slot in slots], device=self.cache.device)
        output = self.network(
            input_ids=step.tokens[None],
            position_ids=step.positions[None],
            use_cache=False,
            logits_to_keep=rows,
            step=step,
        )
        return output.logits[0]

    def _assign(self, queries: list[Query]) -> list[_Slot]:
        """A slot for each query, holding the most that can be reused. Beams with one parent copy from its slot."""
        matches = []
        claims: dict[_Slot, int] = {}
        for number, query in enumerate(queries):
            owned = self.owned[query.owner] or [self._take(query.owner)]
            kept, best = max(((slot.shared(query), slot) for slot in owned), key=lambda match: match[0])
            matches.append((kept, best))
            claims.setdefault(best, number)
        slots, copies = [], []
        for number, (query, (kept, best)) in enumerate(zip(queries, matches, strict=True)):
            slot = best
            if claims[best] != number:
                slot = next((own for own in self.owned[query.owner] if own not in claims), None) or self._take(
                    query.owner
                )
                claims[slot] = number
                copies.append((slot.index, best.index, slice(slot.shared(query), kept)))
            slot.prefix, slot.tokens = query.prefix, query.tokens[:kept]
            slots.append(slot)
        self._reserve(len(self.slots), max(len(query.tokens) for query in queries))
        for target, source, lacking in copies:
            self.cache[:, :, target, :, lacking] = self.cache[:, :, source, :, lacking]
        return slots

    def _take(self, owner: tuple[int, Hashable]) -> _Slot:
        if not self.free:
            self.slots.append(_Slot(len(self.slots)))
            self.free.append(self.slots[-1])
        self.owned[owner].append(self.free.pop())
        return self.owned[owner][-1]

    def _reserve(self, slots: int, tokens: int) -> None:
        old = self.cache
        if slots > old.shape[2] or tokens > old.shape[4]:
            shape = list(old.shape)
            for axis, needed, unit in ((2, slots, 4), (4, tokens, _BLOCK)):
                if needed > shape[axis]:
                    shape[axis] = _round_up(max(needed, shape[axis] * 3 // 2), unit)
            self.cache = old.new_zeros(shape)
            self.cache[:, :, : old.shape[2], :, : old.shape[4]] = old

    def _move_to_front(self, slots: list[_Slot]) -> None:
        """Attention then reads one slice of the cache. A swap costs less than gathering rows at every step."""
        wanted = set(slots)
        idle = (slot for slot in self.slots if slot.index < len(slots) and slot not in wanted)
        for slot in slots:
            if slot.index >= len(slots):
                other = next(idle)
                front, back = self.cache[:, :, other.index], self.cache[:, :, slot.index]
                parked = front[..., : len(other.tokens), :].clone()
                front[..., : len(slot.tokens), :] = back[..., : len(slot.tokens), :]
                back[..., : len(other.tokens), :] = parked
                slot.index, other.index = other.index, slot.index


@lru_cache(maxsize=12)
def _read_prefix(network: Any, prefix: tuple[int, ...]) -> torch.Tensor:
    """Kept between jobs, since reading the prompts would be most of the wait for a preview."""
    alone = PackedReader(network)
    alone.logits([Query((0, 0), (), list(prefix))])
    return alone.cache[:, :, 0, :, : len(prefix)]


class _Step:
    """One forward pass: each slot's last token, in slot order, then the earlier tokens of slots that have several."""

    def __init__(self, reader: PackedReader, work: list[tuple[_Slot, Query]]) -> None:
        self.cache, self.shared, self.rows = reader.cache, reader.shared, len(work)
        places = [(slot, query, len(query.tokens) - 1) for slot, query in work]
        self.runs: list[tuple[int, slice]] = []
        for slot, query in work:
            if earlier := range(len(slot.tokens), len(query.tokens) - 1):
                self.runs.append((slot.index, slice(len(places), len(places) + len(earlier))))
                places += [(slot, query, offset) for offset in earlier]
        table = [
            (query.tokens[offset], slot.index, offset, reader.starts[query.prefix], len(query.prefix))
            for slot, query, offset in places
        ]
        device = self.cache.device
        self.tokens, self.slots, self.offsets, starts, lengths = torch.tensor(table, device=device).T
        self.positions = lengths + self.offsets
        self.width = _round_up(max(len(query.tokens) for _, query in work), _BLOCK)
        into_prefix = torch.arange(self.shared.shape[3], device=device) - starts[:, None]
        own = torch.arange(self.width, device=device) <= self.offsets[:, None]
        seen = torch.cat([(into_prefix >= 0) & (into_prefix < lengths[:, None]), own], dim=1)
        self.mask = torch.where(seen, 0, -torch.inf).to(self.cache.dtype)[:, None, None]

    def attend(self, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        """In and out, [token, head, width]."""
        keys, values = self.cache[layer, :, :, :, : self.width]
        keys[self.slots, :, self.offsets] = key
        values[self.slots, :, self.offsets] = value
        shared_keys, shared_values = self.shared[layer]
        query = query.unflatten(1, (key.shape[1], -1))
        scores = torch.cat([_by_head(query, shared_keys.mT), self._by_slot(query, keys.mT)], dim=-1)
        on_shared, on_own = scores.add_(self.mask).softmax(-1).split([shared_keys.shape[1], self.width], dim=-1)
        return (self._by_slot(on_own, values) + _by_head(on_shared, shared_values)).flatten(1, 2)

    def _by_slot(self, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        last = _product(left[: self.rows], right[: self.rows])
        return torch.cat([last, *(_by_head(left[run], right[slot]) for slot, run in self.runs)]) if self.runs else last


def _by_head(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """[token, key head, query head, i] times [key head, i, j]"""
    product = _product(left.transpose(0, 1).flatten(1, 2), right)
    return product.unflatten(1, (left.shape[0], left.shape[2])).transpose(0, 1)


def _product(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """torch copies a slice before multiplying, and copying it transposed costs several times the product itself."""
    if right.stride(-1) == 1 or right.mT.is_contiguous():
        return left @ right
    return (right.mT @ left.mT).mT


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def _attention(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: None,
    *,
    step: _Step,
    scaling: float,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    query, key, value = (states[0].transpose(0, 1) for states in (query * scaling, key, value))
    return step.attend(module.layer_idx, query, key, value)[None], None


AttentionInterface.register(ATTENTION, _attention)
