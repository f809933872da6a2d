"""The ten models of bench_models.py. Their weights and their data are random."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.nn import functional

CLASSES = 1000
GROUPS = 32
HEAD_WIDTH = 64
TIME_WIDTH = 1280


@dataclass
class Workload:
    model: Any
    batch: Callable[[], list[Any]]
    loss: Callable[..., Any]  # Of the model and a batch's tensors.
    optimizer: str | None = "AdamW"  # None for inference.
    autocasts: bool = True


def language(model: Any, rows: int, length: int) -> Workload:
    return Workload(
        model,
        lambda: [torch.randint(model.config.vocab_size, (rows, length))],
        lambda model, tokens: model(tokens, labels=tokens).loss,
    )


def llama() -> Workload:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        hidden_size=4096,
        intermediate_size=14336,
        num_key_value_heads=8,
        num_hidden_layers=4,
        use_cache=False,
    )
    workload = language(LlamaForCausalLM(config).bfloat16(), 4, 2048)
    workload.autocasts = False
    return workload


def llama_prefill() -> Workload:
    workload = llama()
    workload.optimizer = None
    workload.loss = lambda model, tokens: model(tokens, logits_to_keep=1).logits.float().std()
    return workload


def gpt2() -> Workload:
    from transformers import GPT2Config, GPT2LMHeadModel

    return language(GPT2LMHeadModel(GPT2Config(n_layer=6, use_cache=False)), 16, 1024)


def bert() -> Workload:
    from transformers import BertConfig, BertForMaskedLM

    return language(BertForMaskedLM(BertConfig(num_hidden_layers=6)), 32, 512)


def classifier(model: Any, optimizer: str = "AdamW") -> Workload:
    return Workload(
        model,
        lambda: [torch.randn(128, 3, 224, 224), torch.randint(CLASSES, (128,))],
        lambda model, images, labels: functional.cross_entropy(model(images), labels),
        optimizer,
    )


def vision(name: str, optimizer: str = "AdamW") -> Workload:
    from torchvision.models import get_model

    return classifier(get_model(name), optimizer)


def vit() -> Workload:
    from torchvision.models import VisionTransformer

    sizes = {"num_layers": 6, "num_heads": 12, "hidden_dim": 768, "mlp_dim": 3072}
    return classifier(VisionTransformer(image_size=224, patch_size=16, **sizes))


def normed_convolution(inputs: int, outputs: int) -> Any:
    return nn.Sequential(
        nn.GroupNorm(GROUPS, inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, padding=1)
    )


class Block(nn.Module):  # type: ignore[misc]
    """A diffusion model's residual block. All but the narrowest are followed by attention."""

    def __init__(self, inputs: int, width: int, attends: bool) -> None:
        super().__init__()
        self.first = normed_convolution(inputs, width)
        self.second = normed_convolution(width, width)
        self.time = nn.Linear(TIME_WIDTH, width)
        self.skip = nn.Identity() if inputs == width else nn.Conv2d(inputs, width, 1)
        self.norm = nn.GroupNorm(GROUPS, width) if attends else None
        if attends:
            self.attention = nn.MultiheadAttention(width, width // HEAD_WIDTH, batch_first=True)

    def forward(self, x: Any, time: Any) -> Any:
        x = self.skip(x) + self.second(self.first(x) + self.time(time)[:, :, None, None])
        if not self.norm:
            return x
        pixels = self.norm(x).flatten(2).transpose(1, 2)
        attended, _ = self.attention(pixels, pixels, pixels, need_weights=False)
        return x + attended.transpose(1, 2).reshape(x.shape)


class UNet(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(4, 320, 3, padding=1)
        self.down = nn.ModuleList([Block(320, 320, False), Block(320, 640, True)])
        self.shrink = nn.ModuleList(nn.Conv2d(width, width, 3, 2, 1) for width in (320, 640))
        self.middle = nn.ModuleList([Block(640, 1280, True), Block(1280, 1280, True)])
        self.up = nn.ModuleList([Block(1280 + 640, 640, True), Block(640 + 320, 320, False)])
        self.last = normed_convolution(320, 4)

    def forward(self, x: Any, time: Any) -> Any:
        x, skips = self.first(x), []
        for block, shrink in zip(self.down, self.shrink, strict=True):
            skips.append(block(x, time))
            x = shrink(skips[-1])
        for block in self.middle:
            x = block(x, time)
        for block in self.up:
            x = block(torch.cat([functional.interpolate(x, scale_factor=2), skips.pop()], 1), time)
        return self.last(x)


def unet(optimizer: str | None = "AdamW") -> Workload:
    return Workload(
        UNet(),
        lambda: [torch.randn(16, 4, 64, 64), torch.randn(16, TIME_WIDTH)],
        lambda model, x, time: functional.mse_loss(model(x, time), x.flip(1)),
        optimizer,
    )


# Each imports its library only when it is called, since that takes seconds.
WORKLOADS: dict[str, Callable[[], Workload]] = {
    "llama-prefill": llama_prefill,
    "llama": llama,
    "gpt2": gpt2,
    "bert": bert,
    "vit": vit,
    "swin": lambda: vision("swin_t"),
    "convnext": lambda: vision("convnext_tiny"),
    "resnet": lambda: vision("resnet50", "SGD"),
    "unet": unet,
    "unet-inference": lambda: unet(None),
}
