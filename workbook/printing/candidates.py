"""Several priors side by side, for the terminal."""

from rich.console import Console

from bayesbook.printing import result
from bayesbook.printing.result import Facts


def show(facts: Facts, console: Console) -> None:
    console.print(f"{result.heading(facts)}, under {len(facts['candidates'])} priors", style="bold")
    evidence = [["", "exact", "log evidence", "Bayes factor"]]
    posteriors: dict[str, list[list[str]]] = {}
    for number, each in enumerate(facts["candidates"], 1):
        priors = [line for label, line in result.setting(each) if label in ("prior", "known")]
        console.print(result.printable(f"  {number}. {'; '.join(priors)}"))
        log_evidence = result.rounded(
            each["log_evidence"], 0.01 if each["reference_error"] else 0.001
        )
        factor = "-" if each["bayes_factor"] is None else f"{each['bayes_factor']:.3g}"
        evidence.append([f"{number}.", each["reference"], log_evidence, factor])
        header, *rows = result.table(each | {"estimates": {}})
        for label, _, *numbers in rows:
            seen = posteriors.setdefault(label, [])
            seen.append([label * (not seen), f"{number}.", *numbers])
    console.print()
    result.print_table(console, evidence)
    console.print()
    result.print_table(console, [header, *(row for rows in posteriors.values() for row in rows)])
    console.print()
    console.print("Each Bayes factor is against the prior that predicted these data best.")
    if any(each["bayes_factor"] is None for each in facts["candidates"]):
        console.print("Only candidates that share their improper priors can be compared.")
