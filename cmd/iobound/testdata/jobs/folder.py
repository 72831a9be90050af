"""A plain loop on an ImageFolder, or on timm's loader."""

import sys

import torch
from torchvision import datasets, transforms

root, kind = sys.argv[1:]
if kind == "timm":
    import timm.data

    loader = timm.data.create_loader(
        timm.data.create_dataset("", root),
        input_size=(3, 32, 32),
        batch_size=8,
        is_training=True,
        auto_augment="rand-m9-n4",
        num_workers=2,
        device=torch.device("cpu"),
        use_multi_epochs_loader=True,
    )
else:
    steps = [transforms.RandomResizedCrop(32), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    dataset = datasets.ImageFolder(root, transforms.Compose(steps))
    loader = torch.utils.data.DataLoader(dataset, batch_size=8, shuffle=True, num_workers=2, persistent_workers=True)

torch.set_num_threads(1)
# A larger model would take CPU time from the workers, and cap what any fix can gain.
model = torch.nn.Linear(3 * 32 * 32, 16)
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
while True:
    for images, labels in loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images.flatten(1)), labels).backward()
        optimizer.step()
