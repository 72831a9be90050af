"""Hugging Face's Trainer, with gradient accumulation. It saves a checkpoint every few steps."""

import sys

import torch
from torchvision import datasets
from torchvision.transforms import v2
from transformers import Trainer, TrainingArguments, ViTConfig, ViTForImageClassification


def collate(samples):
    return {"pixel_values": torch.stack([image for image, _ in samples]), "labels": torch.tensor([label % 2 for _, label in samples])}


if __name__ == "__main__":
    torch.set_num_threads(1)
    steps = [v2.Resize((256, 256)), v2.GaussianBlur(15), v2.Resize((32, 32)), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    config = ViTConfig(image_size=32, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
    arguments = TrainingArguments(
        "saved",
        use_cpu=True,
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        dataloader_num_workers=2,
        num_train_epochs=10_000,
        save_steps=40,
        save_total_limit=2,
        remove_unused_columns=False,
        report_to=[],
    )
    dataset = datasets.ImageFolder(sys.argv[1], v2.Compose(steps))
    Trainer(ViTForImageClassification(config), arguments, data_collator=collate, train_dataset=dataset).train()
