"""Small random backbones, and pictures that even they can tell apart."""

import csv
import string
import zlib

import numpy as np
from PIL import Image

COLOURS = {"red": (200, 40, 40), "blue": (40, 40, 200), "green": (40, 200, 40)}


def picture(colour, seed, size=(48, 40)):
    draw = np.random.default_rng([seed, zlib.crc32(colour.encode())])
    blobs = np.clip(np.array(COLOURS[colour]) + draw.normal(0, 30, (6, 6, 1)), 0, 255).astype(np.uint8)
    return Image.fromarray(blobs).resize(size, Image.Resampling.BICUBIC)


def scan(seed, size=(96, 96)):
    """A grey picture with structure at several scales, that uses all of 0 to 255."""
    draw = np.random.default_rng(seed)
    layers = [Image.fromarray(draw.normal(size=(n, n)).astype("f4")).resize(size, Image.BICUBIC) for n in (5, 12, 28)]
    values = sum(np.asarray(layer) / (1 + index) for index, layer in enumerate(layers))
    return ((values - values.min()) / np.ptp(values) * 255).round().astype(np.uint8)


def write_classes(folder, counts, seed=0):
    paths = []
    for colour, images in counts.items():
        (folder / colour).mkdir(parents=True, exist_ok=True)
        for number in range(images):
            paths.append(folder / colour / f"{number}.png")
            picture(colour, 1000 * seed + number).save(paths[-1])
    return paths


def _letter_tokenizer():
    import transformers
    from tokenizers import Tokenizer, models, processors

    letters = {token: number for number, token in enumerate(["<pad>", "<unk>", *string.printable, "<end>"])}
    tokenizer = Tokenizer(models.BPE(letters, [], unk_token="<unk>"))
    tokenizer.post_processor = processors.TemplateProcessing("$A <end>", special_tokens=[("<end>", letters["<end>"])])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>", eos_token="<end>")


def save_tiny_backbone(folder, family, seed=0):
    import torch
    import transformers

    wrapped = _letter_tokenizer()
    wrapped.save_pretrained(folder)

    shape = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    tokens = {"vocab_size": len(wrapped), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": wrapped.eos_token_id}
    towers = {
        "text_config": shape | tokens | {"num_hidden_layers": 1, "max_position_embeddings": 96},
        "vision_config": shape | {"num_hidden_layers": 6, "image_size": 32, "patch_size": 8},
    }
    torch.manual_seed(seed)
    if family == "clip":
        model = transformers.CLIPModel(transformers.CLIPConfig(**towers, projection_dim=16))
        processor = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    else:
        model = transformers.SiglipModel(transformers.SiglipConfig(**towers))
        processor = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32})
    with torch.no_grad():
        model.logit_scale.fill_(3)
        for name, values in model.named_parameters():  # zero biases and unit gains would hide a mistake in using them
            if values.ndim == 1 and "logit" not in name:
                values += 0.1 * torch.randn_like(values)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def save_tiny_text_encoder(folder, family="bert", seed=0):
    """Its tokens are letters, so questions that share words come out alike."""
    import torch
    import transformers

    wrapped = _letter_tokenizer()
    wrapped.save_pretrained(folder)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 1}
    config = transformers.AutoConfig.for_model(family, **shape, vocab_size=len(wrapped), pad_token_id=0)
    torch.manual_seed(seed)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def save_tiny_swin(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.SwinConfig(image_size=32, embed_dim=8, depths=[1, 1], num_heads=[1, 2], window_size=4)
    transformers.SwinModel(config).save_pretrained(folder)
    transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(folder)
    return folder


def questions_about(colour):
    return [
        ("What colour is it?", colour),
        ("Is the picture red?", "yes" if colour == "red" else "no"),
        ("Which fruit has this colour?", {"red": "cherry", "blue": "blueberry", "green": "lime"}[colour]),
    ]


def write_questions(folder, images=(("train", 4), ("test", 2))):
    """A table of three questions about each of so many images of each colour."""
    rows = [("image", "question", "answer", "split", "category")]
    for seed, (split, number) in enumerate(images):
        for path in write_classes(folder / f"pictures-{seed}", dict.fromkeys(COLOURS, number), seed):
            for pair in questions_about(path.parent.name):
                rows.append((path.relative_to(folder).as_posix(), *pair, split, pair[0].split()[0]))
    return write_table(folder / "questions.csv", rows)


def write_table(file, rows):
    with file.open("w", newline="", encoding="utf-8") as opened:
        csv.writer(opened).writerows(rows)
    return file
