import pytest

from adapsne_service.cli.flags import as_flags


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "keep is a share, not 10: pass keep=0.1 for 10%, or count=10.",
            "--keep is a share, not 10: pass --keep 0.1 for 10%, or --count 10.",
        ),
        ("cannot keep 9 of 5 rows: pass count=5 or less", "cannot keep 9 of 5 rows: pass --count 5 or less"),
        ("seed: too low; time_limit_s: too low", "--seed: too low; --time-limit-s: too low"),
        ("name every class, or pass keep or count", "name every class, or pass --keep or --count"),
        ("in include and also in exclude or seen: 3", "in --include and also in --exclude or --seen: 3"),
        ("the rows' IDs are text, but include holds 'a'", "the rows' IDs are text, but --include holds 'a'"),
        ('pass check_labels=False or metric="cosine"', 'pass --no-check-labels or --metric "cosine"'),
        ("pass fill_missing=True or ignore_columns='a b'", "pass --fill-missing or --ignore-columns 'a b'"),
        ("window: too low; hop: too low", "--window: too low; --hop: too low"),
        ("pass columns=NAME, header=True or cache=False.", "pass --columns NAME, --header or --no-cache."),
    ],
)
def test_options_are_spelled_as_flags(message, shown):
    assert as_flags(message) == shown


@pytest.mark.parametrize(
    "message",
    [
        "in the seen rows, features have the same count in every row",
        "no row has the IDs 'keep=1', \"it's class_budgets\"",
        "cannot read runs/seed=3/class_budgets.json",
        "count.npy is empty",
        "pass --keep 0.1",
        "the shards differ in columns, but encoder 'a' names both",
        "it has several columns: 'a', 'b'",
    ],
)
def test_ordinary_words_and_the_users_text_stay(message):
    assert as_flags(message) == message
