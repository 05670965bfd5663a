"""To be deleted once the model uses `Head.loss`."""

from typing import Any

from mtls_hf.heads.several import total_loss as total_loss


def head_loss(head: Any, scores: Any, targets: Any, lengths: Any, settings: Any) -> Any:
    return head.loss(scores, targets.view(len(targets), head.width), lengths, settings)
