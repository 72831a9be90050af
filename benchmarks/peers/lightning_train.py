"""Trains a ResNet with Lightning, on an image folder with ColorJitter. It is a job for ../job_proof.py."""

import argparse
from typing import Any

import lightning
import torch
from torchvision import datasets, models, transforms


class Classifier(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self, network: str) -> None:
        super().__init__()
        self.network = models.get_model(network).to(memory_format=torch.channels_last)

    def training_step(self, batch: Any) -> Any:
        images, labels = batch
        loss = torch.nn.functional.cross_entropy(self.network(images), labels)
        self.log("loss", loss)
        return loss

    def configure_optimizers(self) -> Any:
        return torch.optim.SGD(self.parameters(), lr=0.01, momentum=0.9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--workers", type=int, required=True)
    parser.add_argument("--network", default="resnet50")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--size", type=int, default=224)
    a = parser.parse_args()
    steps = [
        transforms.RandomResizedCrop(a.size),
        transforms.RandomHorizontalFlip(),
        transforms.ColorJitter(0.4, 0.4, 0.4, 0.1),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
    dataset = datasets.ImageFolder(f"{a.data}/train", transforms.Compose(steps))
    loader = torch.utils.data.DataLoader(dataset, a.batch, shuffle=True, num_workers=a.workers, pin_memory=True)
    precision = "bf16-mixed" if torch.cuda.is_available() else "32-true"
    lightning.Trainer(precision=precision, benchmark=True, max_epochs=90).fit(Classifier(a.network), loader)


if __name__ == "__main__":
    main()
