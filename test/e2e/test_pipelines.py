"""The examples that hold a whole pipeline in one file, with models from huggingface.co."""

import runpy
from types import SimpleNamespace

import torch
import transformers
from safetensors.torch import load_file, save_file

from harness import ROOT, assert_same, tool

whisper = SimpleNamespace(**runpy.run_path(str(ROOT / "examples/whisper/transcriber.py")))
detect = SimpleNamespace(**runpy.run_path(str(ROOT / "examples/detect/detector.py")))


def run_without_python(program, inputs, folder):
    source, compiled, given, results = (
        folder / name for name in ("m.pt2", "m.atenc", "in.safetensors", "out.safetensors")
    )
    torch.export.save(program, source)
    save_file(inputs, given)
    tool("atenc", "compile", source, "-o", compiled)
    tool("atenc-run", compiled, "--inputs", given, "--outputs", results)
    source.unlink()
    compiled.unlink()
    return [tensor for _, tensor in sorted(load_file(results).items())]


@torch.no_grad()
def test_whisper_from_samples_to_tokens(tmp_path):
    model = transformers.WhisperForConditionalGeneration.from_pretrained(whisper.MODEL)
    processor = transformers.WhisperProcessor.from_pretrained(whisper.MODEL)
    chirp = (2000 * (torch.arange(40_000) / 16_000).square()).sin() / 4
    program = whisper.export(model, processor, most=12)
    (tokens,) = run_without_python(program, {"samples": chirp}, tmp_path)

    prefix, end = processor.tokenizer.prefix_tokens, processor.tokenizer.eos_token_id
    said = [*(token for token in tokens.tolist() if token != end), end][:12]
    features = processor(chirp.numpy(), sampling_rate=16_000, return_tensors="pt")
    logits = model(**features, decoder_input_ids=torch.tensor([prefix + said[:-1]])).logits[0]
    logits[:, model.generation_config.suppress_tokens] = -torch.inf
    assert len(said) > 1 and said == logits[len(prefix) - 1 :].argmax(-1).tolist()


@torch.no_grad()
def test_detector_from_pixels_to_boxes(tmp_path):
    model = transformers.AutoModelForObjectDetection.from_pretrained(detect.MODEL)
    detector = detect.Detector(model, side=160, least_score=0.01)
    # An orange disc on a blue ground.
    is_disc = (torch.arange(200)[:, None] - 90).square() + (torch.arange(300) - 120).square() < 2500
    image = torch.where(is_disc[..., None], *torch.tensor([[250, 140, 0], [40, 70, 160]])).byte()
    got = run_without_python(detect.export(detector), {"image": image}, tmp_path)
    assert len(got[0])
    assert_same(got, detector(image), rtol=1e-3, atol=1e-3)


@torch.no_grad()
def test_detector_may_find_nothing(tmp_path):
    model = transformers.AutoModelForObjectDetection.from_pretrained(detect.MODEL)
    detector, image = detect.Detector(model, side=64, least_score=1), torch.zeros(9, 7, 3).byte()
    got = run_without_python(detect.export(detector), {"image": image}, tmp_path)
    assert [x.shape for x in got] == [(0, 4), (0,), (0,)]
