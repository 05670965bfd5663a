from math import exp, log

import pytest
import torch

from mtls_hf.training.reader.objectives import crowding_loss, distribution_loss, spatial_loss


def test_distribution_loss_is_the_kl_from_student_to_teacher():
    student = torch.tensor([[1.0, 3.0], [1.0, 1.0]]).log()  # (1/4, 3/4) and (1/2, 1/2)
    teacher = torch.tensor([[1.0, 1.0], [1.0, 9.0]]).log()  # (1/2, 1/2) and (1/10, 9/10)
    first = 0.25 * log(0.25 / 0.5) + 0.75 * log(0.75 / 0.5)
    second = 0.5 * log(0.5 / 0.1) + 0.5 * log(0.5 / 0.9)
    assert distribution_loss(student, teacher).item() == pytest.approx((first + second) / 2)


def test_spatial_loss_contrasts_with_other_teachers_and_other_students():
    generated = torch.tensor([[2.0, 0.0], [3.0, 4.0]])  # unit vectors (1, 0) and (.6, .8)
    teacher = torch.tensor([[4.0, 3.0], [0.0, 7.0]])  # (.8, .6) and (0, 1)
    first = -log(exp(0.8 / 0.2) / (exp(0.8 / 0.2) + exp(0.0 / 0.2) + exp(0.6 / 0.2)))
    second = -log(exp(0.8 / 0.2) / (exp(0.8 / 0.2) + exp(0.96 / 0.2) + exp(0.6 / 0.2)))
    loss = spatial_loss(generated, teacher, torch.tensor([0, 1]), temperature=0.2)
    assert loss.item() == pytest.approx((first + second) / 2, rel=1e-5)


def test_copies_of_a_word_are_not_its_negatives():
    vectors = torch.tensor([[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
    copy, other = -log(exp(5) / (exp(5) + 2)), -log(exp(5) / (exp(5) + 4))
    loss = spatial_loss(vectors, vectors, torch.tensor([7, 7, 8]), temperature=0.2)
    assert loss.item() == pytest.approx((2 * copy + other) / 3, rel=1e-4)


def test_words_without_a_teacher_are_only_pushed_apart():
    apart, together = torch.tensor([[2.0, 0.0], [0.0, 5.0]]), torch.tensor([[2.0, 0.0], [5.0, 0.0]])
    assert crowding_loss(apart, temperature=0.2).item() == pytest.approx(log(exp(5) + 1))
    assert crowding_loss(together, temperature=0.2).item() == pytest.approx(log(2 * exp(5)))
