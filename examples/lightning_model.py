"""A Lightning model that trains with the bag loss and logs validation AUUC each epoch.

Needs `pip install lightning`. The campaign is simulated.
"""

import lightning
import torch
from torch.utils.data import DataLoader, TensorDataset

import milift_fast as mf


class UpliftModel(lightning.LightningModule):
    def __init__(self, n_features):
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(n_features, 64), torch.nn.ReLU(), torch.nn.Linear(64, 2)
        )
        self.bag_loss = mf.BagMILLoss(from_logits=True)
        self.validation_auuc = mf.StreamingAUUC()

    def forward(self, x):
        return self.layers(x).unbind(1)  # logits if treated, and if not

    def training_step(self, batch):
        x, y, treatment = batch
        treated, control = self(x)
        observed_arm = torch.where(treatment == 1, treated, control)
        base_loss = torch.nn.functional.binary_cross_entropy_with_logits(observed_arm, y)
        return base_loss + self.bag_loss(treated, control, y, treatment)

    def validation_step(self, batch):
        x, y, treatment = batch
        treated, control = self(x)
        self.validation_auuc.update(y, treated.sigmoid() - control.sigmoid(), treatment)

    def on_validation_epoch_end(self):
        # AUUC is not a mean over batches, so it is computed once, from all of them.
        self.log("val_auuc", self.validation_auuc.compute(), prog_bar=True)
        self.validation_auuc.reset()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=3e-3)


def loader(campaign, shuffle):
    columns = campaign.X, campaign.y, campaign.treatment
    rows = TensorDataset(*(torch.tensor(column, dtype=torch.float32) for column in columns))
    return DataLoader(rows, batch_size=1024, shuffle=shuffle)


def main():
    lightning.seed_everything(0)
    training, validation = (
        mf.datasets.simulate_campaign(30_000, random_state=seed) for seed in (0, 1)
    )
    trainer = lightning.Trainer(max_epochs=8, devices=1, logger=False, enable_checkpointing=False)
    model = UpliftModel(n_features=training.X.shape[1])
    trainer.fit(model, loader(training, shuffle=True), loader(validation, shuffle=False))
    auuc = trainer.callback_metrics["val_auuc"].item()
    random = mf.auuc(validation.y, torch.zeros(len(validation.y)), validation.treatment)
    print(f"Simulated campaign: validation AUUC {auuc:.4f}, random targeting {random:.4f}")
    return auuc, random


if __name__ == "__main__":
    main()
