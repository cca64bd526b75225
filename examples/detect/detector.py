"""Exports DETR as one program from pixels to final boxes, which `atenc-run` runs with no Python.

The program takes an RGB image of any size, as bytes in [height, width, 3]. It gives the corners of
each box in the image's pixels, with its score and its COCO label, best first.
"""

import argparse
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn
from torchvision import ops

MODEL = "facebook/detr-resnet-50"
# ImageNet's, on which the backbone was trained.
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def any_count(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """torchvision's own fake keeps at least two boxes, which an image need not have."""
    return boxes.new_empty(torch.library.get_ctx().new_dynamic_size(), dtype=torch.long)


torch.library.register_fake("torchvision::nms", any_count, allow_override=True)


class Detector(nn.Module):
    def __init__(self, model: Any, side: int, least_score: float) -> None:
        super().__init__()
        self.model, self.side, self.least_score = model, side, least_score

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        height, width, _ = image.shape
        pixels = ((image / 255 - torch.tensor(MEAN)) / torch.tensor(DEVIATION)).permute(2, 0, 1)
        pixels = F.interpolate(pixels[None], self.side, mode="bilinear", antialias=True)
        found = self.model(pixels)
        # The last class means that there is no object.
        scores, labels = found.logits[0].softmax(-1)[:, :-1].max(-1)
        (likely,) = torch.where(scores > self.least_score)
        corners = ops.box_convert(found.pred_boxes[0], "cxcywh", "xyxy")
        # Moving each label's boxes apart keeps one label from suppressing another.
        kept = likely[ops.nms((corners + 4 * labels[:, None])[likely], scores[likely], 0.5)]
        x0, y0, x1, y1 = corners[kept].unbind(1)
        boxes = torch.stack([x0 * width, y0 * height, x1 * width, y1 * height], 1)
        return boxes, scores[kept], labels[kept]


@torch.no_grad()
def export(detector: Detector) -> torch.export.ExportedProgram:
    sizes = {0: torch.export.Dim("height", min=2), 1: torch.export.Dim("width", min=2)}
    image = torch.zeros(48, 64, 3, dtype=torch.uint8)
    return torch.export.export(detector, (image,), dynamic_shapes=(sizes,))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="the .pt2 file to write")
    parser.add_argument("--model", default=MODEL, help="a name on huggingface.co, or a folder")
    parser.add_argument("--side", type=int, default=800, help="of the square that the model sees")
    parser.add_argument("--least-score", type=float, default=0.7)
    options = parser.parse_args()
    model = transformers.AutoModelForObjectDetection.from_pretrained(options.model)
    torch.export.save(export(Detector(model, options.side, options.least_score)), options.file)


if __name__ == "__main__":
    main()
