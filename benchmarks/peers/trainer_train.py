"""Trains a vision transformer with Hugging Face's Trainer, on an image folder. It is a job for ../job_proof.py."""

import argparse
from typing import Any

import torch
from torchvision import datasets, transforms
from transformers import Trainer, TrainingArguments, ViTConfig, ViTForImageClassification


def collate(samples: list[tuple[Any, int]]) -> dict[str, Any]:
    images, labels = zip(*samples)
    return {"pixel_values": torch.stack(images), "labels": torch.tensor(labels)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--workers", type=int, required=True)
    parser.add_argument("--layers", type=int, default=12, help="ViT-B/16 has 12")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--size", type=int, default=224)
    a = parser.parse_args()
    steps = [transforms.RandomResizedCrop(a.size), transforms.RandomHorizontalFlip(), transforms.ToTensor(), transforms.Normalize(0.5, 0.5)]
    dataset = datasets.ImageFolder(f"{a.data}/train", transforms.Compose(steps))
    model = ViTForImageClassification(ViTConfig(image_size=a.size, num_hidden_layers=a.layers, num_labels=len(dataset.classes)))
    arguments = TrainingArguments(
        "saved",
        bf16=torch.cuda.is_available(),
        per_device_train_batch_size=a.batch,
        dataloader_num_workers=a.workers,
        remove_unused_columns=False,
        report_to=[],
    )
    Trainer(model, arguments, data_collator=collate, train_dataset=dataset).train()


if __name__ == "__main__":
    main()
