"""Feeds tokens to llama.cpp through its C interface, which can decode several sequences at once."""

from pathlib import Path

import llama_cpp
from torch import Tensor


class Llama:
    def __init__(self, path: Path, batch: int, capacity: int, threads: int, flash: bool) -> None:
        if b"AVX2 = 1" not in llama_cpp.llama_print_system_info():
            raise SystemExit("error: this llama.cpp was not built for this processor")
        self._owner = llama_cpp.Llama(str(path), n_ctx=256, verbose=False)
        options = llama_cpp.llama_context_default_params()
        options.n_ctx, options.n_seq_max, options.n_batch = batch * capacity, batch, capacity
        options.n_threads = options.n_threads_batch = threads
        options.flash_attn_type = int(flash)
        self._context = llama_cpp.llama_init_from_model(self._owner.model, options)
        self._batch = llama_cpp.llama_batch_init(capacity, 0, 1)

    def reset(self) -> None:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(self._context), False)
        self._length = 0

    def read(self, tokens: Tensor) -> None:
        """Appends a row of tokens to each sequence, and computes the last one's logits."""
        batch, count = self._batch, tokens.shape[1]
        batch.n_tokens = tokens.numel()
        for at, token in enumerate(tokens.flatten().tolist()):
            sequence, step = divmod(at, count)
            batch.token[at], batch.pos[at] = token, self._length + step
            batch.n_seq_id[at], batch.seq_id[at][0] = 1, sequence
            batch.logits[at] = step == count - 1
        if status := llama_cpp.llama_decode(self._context, batch):
            raise SystemExit(f"error: llama.cpp failed to decode, with status {status}")
        self._length += count
