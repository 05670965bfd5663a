"""The two pre-training losses. Rows are words; `teacher` is what the backbone's embedding table gives each."""

import torch
import torch.nn.functional as F
from torch import Tensor


def distribution_loss(hidden: Tensor, teacher: Tensor) -> Tensor:
    """KL(softmax(E_h) ‖ softmax(E_t)) over each word's features, averaged over words (the paper's eq. 5-7)."""
    log_student, log_teacher = hidden.log_softmax(-1), teacher.log_softmax(-1)
    return (log_student.exp() * (log_student - log_teacher)).sum(-1).mean()


def spatial_loss(generated: Tensor, teacher: Tensor, identities: Tensor, temperature: float) -> Tensor:
    """Draws E_g towards its own teacher and away from other words' teachers and E_g (eq. 8-10), by cosine.

    Unlike the paper's, the denominator holds the positive pair too, which bounds the loss below by zero. Rows with
    equal `identities` are the same word to the teacher, so they are not each other's negatives.
    """
    generated, teacher = F.normalize(generated, dim=-1), F.normalize(teacher, dim=-1)
    is_same_word = identities[:, None] == identities
    is_itself = torch.eye(len(generated), dtype=torch.bool, device=generated.device)
    to_teachers = (generated @ teacher.T).masked_fill(is_same_word & ~is_itself, -torch.inf)
    to_others = (generated @ generated.T).masked_fill(is_same_word, -torch.inf)
    logits = torch.cat([to_teachers, to_others], dim=1) / temperature
    return F.cross_entropy(logits, torch.arange(len(generated), device=generated.device))
