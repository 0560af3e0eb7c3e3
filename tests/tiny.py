"""Small random backbones, and pictures that even they can tell apart."""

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


def save_tiny_backbone(folder, family, seed=0):
    import torch
    import transformers
    from tokenizers import Tokenizer, models, processors

    letters = {token: number for number, token in enumerate(["<pad>", "<unk>", *string.printable, "<end>"])}
    tokenizer = Tokenizer(models.BPE(letters, [], unk_token="<unk>"))
    tokenizer.post_processor = processors.TemplateProcessing("$A <end>", special_tokens=[("<end>", letters["<end>"])])
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>", eos_token="<end>")
    wrapped.save_pretrained(folder)

    shape = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    tokens = {"vocab_size": len(letters), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": letters["<end>"]}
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
