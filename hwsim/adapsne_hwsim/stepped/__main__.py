"""Prints the sweep as a Markdown table."""

from adapsne_hwsim.stepped.sweep import SWEEP, compare

print("| Block and chip | Stepped cycles | Fast model | Its stalls | Its worst stage |\n|---|--:|--:|--:|---|")
for case in SWEEP:
    comparison = compare(case)
    stage, error = max(comparison.stage_errors.items(), key=lambda item: abs(item[1]))
    cycles = sum(comparison.stepped_cycles.values())
    print(f"| {case} | {cycles:,} | {comparison.error:+.1%} | {comparison.stalled_share:.0%} | {stage}, {error:+.1%} |")
