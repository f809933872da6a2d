"""The backward passes of layer norm, RMS norm, softmax and log-softmax."""

import torch
from harness import TYPES, Case, in_double

F32, BF16 = torch.float32, torch.bfloat16
INPUT, PARAMETERS = "*_norm_backward-input-*", "*_norm_backward-parameters-*"
NAMES = ("input", "weight", "bias")


def norm_inputs(rows, n, dtype, scale=1.0, mean=0.0, shift=0):
    def make():
        def matrix():
            return torch.randn(rows * n + shift, dtype=dtype)[shift:].view(rows, n)

        gradient, x = matrix().mul_(scale), matrix().add_(mean)
        variance, means = torch.var_mean(x.float(), 1, correction=0, keepdim=True)
        statistics = [each.to(F32 if x.is_cuda else dtype) for each in (means, variance.rsqrt())]
        return gradient, x, *statistics, torch.randn(n, dtype=dtype)

    return make


def layer_norm(*wanted, has_weight=True):
    def run(gradient, x, mean, rstd, weight):
        parameters = (weight, weight) if has_weight else (None, None)
        results = torch.ops.aten.native_layer_norm_backward(
            gradient, x, x.shape[1:], mean, rstd, *parameters, [name in wanted for name in NAMES]
        )
        return {name: results[NAMES.index(name)] for name in wanted}

    return run


def rms_norm(gradient, x, _mean, _rstd, weight):
    inputs = x.requires_grad_(), weight.requires_grad_()
    out = torch.nn.functional.rms_norm(x, x.shape[1:], weight, eps=1e-6)
    return dict(zip(NAMES, torch.autograd.grad(out, inputs, gradient), strict=False))


def with_special_values(make):
    def special():
        gradient, *others = make()
        gradient[0, 0], gradient[1, 1], gradient[-1, -1] = torch.nan, torch.inf, -torch.inf
        return gradient, *others

    return special


def case(name, inputs, run, wins=None, **more):
    return Case(name, inputs, run, in_double(run), wins, **more)


def norm_cases():
    whole = layer_norm(*NAMES)
    for name, dtype in TYPES.items():
        usual = norm_inputs(25088, 384, dtype)
        yield case(f"{name} layer norm", usual, whole, [PARAMETERS], repeats=2)
        yield case(f"{name} special values", with_special_values(usual), whole, [PARAMETERS])
    yield case("short rows", norm_inputs(100003, 96, F32), whole, [INPUT], repeats=2)
    yield case("short bf16 rows", norm_inputs(100003, 96, BF16), whole, [INPUT], repeats=2)
    yield case("tiny gradients", norm_inputs(6272, 768, F32, scale=1e-9), whole, [PARAMETERS])
    yield case("large mean", norm_inputs(25001, 376, F32, mean=1000), whole, [PARAMETERS])
    yield case("odd rows", norm_inputs(8191, 1001, F32), whole)
    yield case("misaligned", norm_inputs(8192, 1000, F32, shift=1), whole)
    yield case("long rows", norm_inputs(300, 40000, F32), whole)
    yield case("no weight", norm_inputs(100003, 96, F32), layer_norm("input", has_weight=False))
    yield case("only the bias", norm_inputs(25088, 384, F32), layer_norm("bias"), [PARAMETERS])
    yield case("RMS norm", norm_inputs(16384, 768, BF16), rms_norm, ["rms_norm_backward-param*"])
    yield case("wide RMS norm", norm_inputs(4096, 4096, F32), rms_norm)
    yield Case(
        "a norm of over 2^31 elements",
        lambda: (
            *[torch.randn(1 << 22 | 3, 512, dtype=BF16)] * 2,
            *torch.rand(2, 1 << 22 | 3, 1),
            torch.randn(512, dtype=BF16),
        ),
        layer_norm("input"),
        lambda *inputs: in_double(layer_norm("input"))(*(x[-512:] for x in inputs)),
        sample=lambda result: result[-512:],
        is_huge=True,
    )


def softmax_case(name, rows, n, dtype, is_log, wins=None, result_type=None, change=lambda f: f):
    def make():
        logits = 3 * torch.randn(rows, n)
        logits[:, 1] = -torch.inf
        logarithms = logits - logits.logsumexp(1, keepdim=True)
        return torch.randn(rows, n, dtype=dtype), (logarithms if is_log else logarithms.exp()).to(
            dtype
        )

    def run(gradient, output):
        backward = torch._log_softmax_backward_data if is_log else torch._softmax_backward_data
        narrows = result_type and output.is_cuda and output.dtype == F32
        return backward(gradient, output, 1, result_type if narrows else output.dtype)

    return case(name, change(make), run, wins, tune_on=make)


def cases():
    yield from norm_cases()
    wins = ["log_softmax_backward-*"]
    yield softmax_case("a vocabulary", 1024, 50257, F32, True, wins)
    yield softmax_case("a bf16 vocabulary", 2048, 30522, BF16, True, wins)
    yield softmax_case("special values", 2048, 30522, BF16, True, wins, change=with_special_values)
    yield softmax_case("f16 attention", 65537, 197, torch.float16, False)
    yield softmax_case("to f16", 4096, 2048, F32, False, result_type=torch.float16)
