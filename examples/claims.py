"""Check each claim of the two papers that can be computed, and print it with its evidence.

A general statement is checked on instances, exactly: that can refute it, but is no proof. The exit code is 1
if any check fails. The experiments need the `sklearn`, `xgboost` and `plot` extras.
"""

import argparse
import textwrap

import claims_cifuentes
import claims_heskes
import public_data


def check(heading, claims, *arguments):
    """A claim is a function whose docstring states it, and that returns whether it holds and the evidence."""
    print(f"\n{heading}\n")
    outcomes = []
    for claim in claims:
        holds, evidence = claim(*arguments)
        outcomes.append(bool(holds))
        for margin, text in (("holds" if holds else "FAILS", claim.__doc__), ("", f"→ {evidence}")):
            line = " ".join(text.split())
            print(textwrap.fill(line, 110, initial_indent=margin.ljust(7), subsequent_indent=" " * 9))
    return outcomes


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--housing", metavar="TABLE", help="California Housing; downloaded if not given")
    parser.add_argument("--bikes", metavar="TABLE", help="the bike rentals' day.csv; downloaded if not given")
    parser.add_argument("--samples", type=int, default=512, help="draws for each coalition of the bike model")
    parser.add_argument("--theory", action="store_true", help="leave out the experiments, which need data")
    options = parser.parse_args(arguments)

    outcomes = check("Cifuentes et al.", claims_cifuentes.THEORY)
    outcomes += check("Heskes et al.", claims_heskes.THEORY)
    if not options.theory:
        import bikes
        import housing

        experiment = housing.experiment(*public_data.housing(options.housing))
        outcomes += check("Cifuentes et al., on California Housing", claims_cifuentes.EXPERIMENT, *experiment)
        study = bikes.Study(*public_data.bikes(options.bikes), options.samples)
        outcomes += check("Heskes et al., on bike rentals", claims_heskes.EXPERIMENT, study)
    print(f"\n{sum(outcomes)} of {len(outcomes)} claims hold.")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    public_data.run(main)
