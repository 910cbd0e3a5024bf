import random

import pytest

from generation.formats import DialogueRecord


@pytest.fixture(scope="session")
def pet_dialogues():
    """The second speaker names the pet in their persona, which only a model that reads its input can predict."""
    rng = random.Random(0)
    pets = rng.choices(["cat", "dog", "fish", "horse"], k=80)
    return [
        DialogueRecord([["i like tea ."], [f"i own a {pet} ."]], ["what do you own ?", f"my {pet} is nice ."])
        for pet in pets
    ]


@pytest.fixture(scope="session")
def tiny_bases(tmp_path_factory, pet_dialogues):
    """Folders that stand in for BART and GPT-2: the real architectures, with few and random weights."""
    import torch
    import transformers as tf

    from generation.training.baseline import word_tokenizer

    tokenizer = word_tokenizer(text for d in pet_dialogues for text in (*d.turns, *d.personas[0], *d.personas[1]))
    shared = {"vocab_size": len(tokenizer), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    sides = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 32))
    }
    torch.manual_seed(0)
    models = {
        "bart": tf.BartForConditionalGeneration(tf.BartConfig(d_model=32, init_std=0.1, **sides, **shared)),
        "gpt2": tf.GPT2LMHeadModel(tf.GPT2Config(n_embd=32, n_layer=1, n_head=2, n_positions=128, **shared)),
    }
    folder = tmp_path_factory.mktemp("bases")
    for kind, model in models.items():
        model.save_pretrained(folder / kind)
        tokenizer.save_pretrained(folder / kind)
    return {kind: str(folder / kind) for kind in models}
