"""Pre-trains the reader in a loop of your own.

accelerate launch examples/pretrain_with_accelerate.py bert-base-cased my-embedding
"""

import argparse

import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader
from transformers import get_linear_schedule_with_warmup, set_seed

import mtls_hf

parser = argparse.ArgumentParser()
parser.add_argument("backbone")
parser.add_argument("output")
parser.add_argument("--epochs", type=int, default=16)
options = parser.parse_args()

set_seed(0)
accelerator = Accelerator()
model = mtls_hf.MTLSModel.from_backbone(options.backbone, ready_reader=False)
processor = mtls_hf.MTLSTokenizer.from_backbone(options.backbone)
words = mtls_hf.TeacherWords(options.backbone, processor)
loader = DataLoader(words, batch_size=512, shuffle=True, collate_fn=words.collate)

imitation = mtls_hf.Imitation(model)
# The reader's weights learn `reader_rate_scale` times as fast as the optimiser's rate says.
optimizer = torch.optim.AdamW(imitation.parameters(), lr=3e-3 / model.config.reader_rate_scale)
steps = options.epochs * len(loader)
schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
imitation, optimizer, loader, schedule = accelerator.prepare(imitation, optimizer, loader, schedule)

imitation.train()
for epoch in range(1, options.epochs + 1):
    for batch in loader:
        loss = imitation(**batch)
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(imitation.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    accelerator.print(f"epoch {epoch}: loss {loss.item():.3f}")

if accelerator.is_main_process:
    model.save_pretrained(options.output)
    processor.save_pretrained(options.output)
