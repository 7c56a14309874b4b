import re

from benchmarks.labels import main
from tests.benchmarks.helpers import invoke


def test_most_changed_digits_are_found_and_few_others_listed():
    row = invoke(main, "digits", "--wrong=5", "--seeds=0,1").output.splitlines()[-1]
    unchanged, found, right = map(int, re.fullmatch(r"\| digits \| (\d+) listed \| (\d+)% \((\d+)%\) \|", row).groups())
    assert unchanged <= 5
    assert 70 <= found < 100
    assert right >= 90
