"""Writes llava.pt2, a tiny LLaVA with random weights, and eager's outputs beside this file."""

from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file
from torch import Tensor, nn

IMAGE_TOKEN = 3
PATCHES = 4


class Llava(nn.Module):
    """Splices an image's features into a prompt with `masked_scatter`, and predicts tokens."""

    def __init__(self) -> None:
        super().__init__()
        layers = {
            "hidden_size": 16,
            "intermediate_size": 24,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
        }
        config = transformers.LlavaConfig(
            vision_config=transformers.CLIPVisionConfig(**layers, image_size=8, patch_size=4),
            text_config=transformers.LlamaConfig(**layers, vocab_size=32, num_key_value_heads=1),
            image_token_index=IMAGE_TOKEN,
            image_seq_length=PATCHES,
            vision_feature_layer=-1,
        )
        self.model = transformers.LlavaForConditionalGeneration(config)
        # The default weights are so small that a wrong op would hardly change the output.
        for weight in self.parameters():
            nn.init.normal_(weight, mean=0.0 if weight.dim() > 1 else 0.5, std=0.25)

    def forward(self, input_ids: Tensor, pixel_values: Tensor) -> Tensor:
        result = self.model(input_ids=input_ids, pixel_values=pixel_values, use_cache=False)
        logits: Tensor = result.logits
        return logits


def main() -> None:
    torch.manual_seed(0)
    model = Llava().eval()
    inputs = torch.tensor([[1, *[IMAGE_TOKEN] * PATCHES, 17, 9, 28]]), torch.randn(1, 3, 8, 8)
    with torch.no_grad():
        expected = model(*inputs)
        program = torch.export.export(model, inputs)
    # These are half of the file, and name the folders of the machine that exported it.
    for node in program.graph.nodes:
        for key in ("stack_trace", "nn_module_stack", "source_fn_stack", "torch_fn", "from_node"):
            node.meta.pop(key, None)
    folder = Path(__file__).parent
    torch.export.save(program, folder / "llava.pt2")
    save_file({"output_0": expected}, folder / "expected.safetensors")


if __name__ == "__main__":
    main()
