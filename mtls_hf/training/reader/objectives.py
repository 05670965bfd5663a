"""The pre-training losses. Rows are words; `teacher` is what the backbone's embedding table gives each."""

import torch
import torch.nn.functional as F
from torch import Tensor


def distribution_loss(hidden: Tensor, teacher: Tensor) -> Tensor:
    """KL(softmax(E_h) ‖ softmax(E_t)) over each word's features, averaged over words (the paper's eq. 5-7)."""
    log_student, log_teacher = hidden.log_softmax(-1), teacher.log_softmax(-1)
    return (log_student.exp() * (log_student - log_teacher)).sum(-1).mean()


def spatial_loss(
    generated: Tensor, teacher: Tensor, identities: Tensor, temperature: float, omit_positive: bool = False
) -> Tensor:
    """Draws E_g towards its own teacher and away from other words' teachers and E_g (eq. 8-10), by cosine.

    The paper omits the positive pair from the denominator. Keeping it bounds the loss below by zero. Rows with equal
    `identities` are the same word to the teacher, so they are not each other's negatives.
    """
    generated, teacher = F.normalize(generated, dim=-1), F.normalize(teacher, dim=-1)
    is_same_word = (identities[:, None] == identities).repeat(1, 2)
    positives = (generated * teacher).sum(-1) / temperature
    if is_same_word.all():
        return 0 * positives.sum()  # nothing to contrast with
    logits = (generated @ torch.cat([teacher, generated]).T).float() / temperature
    negatives = logits.masked_fill(is_same_word, -torch.inf).logsumexp(-1)
    return ((negatives if omit_positive else negatives.logaddexp(positives)) - positives).mean()


def crowding_loss(generated: Tensor, temperature: float) -> Tensor:
    """The spatial loss for distinct words that have no teacher: only its push away from the others' E_g is left."""
    units = F.normalize(generated, dim=-1)
    return ((units @ units.T).float() / temperature).logsumexp(-1).mean()
