import subprocess
import sys

import pytest

from handrail.apps.support import ClaimChecker

EVIDENCE = """A reset link expires after 60 minutes. Only owners can delete a workspace.
The Team plan costs $1,200 a year and includes 100 GB. The Solo plan costs $300 a year.
Delivery takes at least ten business days. It is not true that guests can edit pages."""


@pytest.mark.parametrize(
    "claim",
    [
        "A reset link expires after one hour.",
        "The Team plan costs 1200 dollars a year.",
        "Delivery takes at least 10 business days.",
        "A workspace can be deleted only by an owner.",
        "A reset link expires after 60 minutes, and the Solo plan costs $300 a year.",
    ],
)
def test_supported(models, claim):
    verdict = ClaimChecker().check(claim, EVIDENCE)
    assert verdict.supported and 0.5 <= verdict.score <= 1


@pytest.mark.parametrize(
    "claim",
    [
        "A reset link expires after 60 days.",
        "A reset link never expires.",
        "The Team plan includes 100 MB.",
        "The Team plan costs €1,200 a year.",
        "The Solo plan costs $1,200 a year.",
        "Delivery takes at most ten business days.",
        "Guests can edit pages.",
        "Admins can delete a workspace.",
        "A reset link expires after 60 minutes, and our staff will then telephone you.",
        "",
    ],
)
def test_unsupported(models, claim):
    verdict = ClaimChecker().check(claim, EVIDENCE)
    assert not verdict.supported and verdict.score < 0.5 and verdict.reason


def test_a_decimal_needs_no_leading_zero(models):
    check = ClaimChecker().check
    assert check("The fee is .5%.", "The fee is 0.5%.").supported
    assert not check("The fee is .5%.", "The fee is 5%.").supported


def test_support_is_found_at_the_end_of_long_evidence(models):
    evidence = "The garden is watered daily. " * 2000 + "Refunds are paid within two weeks."
    assert ClaimChecker().check("You get a refund within 14 days.", evidence).supported


def test_nothing_supports_a_claim_without_evidence():
    assert not ClaimChecker().check("Refunds are paid.", " ").supported


def test_importing_the_app_loads_nothing_heavy():
    code = "import sys; from handrail.apps.support import ClaimChecker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "onnxruntime", "bm25s", "pypdf", "bs4", "tokenizers"} & set(loaded)
