"""Lightning with albumentations. It saves a checkpoint every few steps. The second argument is the number of ranks."""

import glob
import sys

import albumentations as A
import cv2
import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint


class Photos(torch.utils.data.Dataset):
    def __init__(self, steps):
        self.paths = sorted(glob.glob(sys.argv[1] + "/*/*"))
        self.transform = A.Compose([A.Resize(256, 256), *steps, A.Resize(32, 32)])

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        image = self.transform(image=cv2.imread(self.paths[index]))["image"]
        return torch.from_numpy(image).permute(2, 0, 1) / 255, index % 2


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(3 * 32 * 32, 2)

    def training_step(self, batch):
        return torch.nn.functional.cross_entropy(self.linear(batch[0].flatten(1)), batch[1])

    def validation_step(self, batch):
        self.log("loss", self.training_step(batch))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.001)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    ranks = int(sys.argv[2])
    train = torch.utils.data.DataLoader(Photos([A.ElasticTransform(p=1)]), batch_size=4, shuffle=True, num_workers=2 // ranks)
    validation = torch.utils.data.DataLoader(torch.utils.data.Subset(Photos([]), range(4)), batch_size=2)
    saver = ModelCheckpoint("saved", every_n_train_steps=50, save_last=True)
    trainer = lightning.Trainer(accelerator="cpu", devices=ranks, strategy="ddp" if ranks > 1 else "auto", max_epochs=-1, callbacks=[saver])
    trainer.fit(Model(), train, validation)
