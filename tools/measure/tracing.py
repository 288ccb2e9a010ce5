"""Knowledge tracing on real students: plain, bagged by k-means and spectral clusters, and beside pyBKT."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np

from edge.tags.tracing import Floats, Run, Runs, expectations, fit_parameters, own_parameters
from edge.util.bagging import Bagged, Grouping, find_centres
from tools.datasets import parser_with_data, rows_of

Student = list[tuple[int, bool]]  # skill and answer, in order

MAX_GROUPS = 20
START = np.array([0.5, 0.15, 0.25, 0.1])
GROUP_FIRMNESS = 5
# It needs an older scikit-learn than we do, so it runs in an environment of its own.
_PYBKT = """
import json, sys, pandas
from pyBKT.models import Model
names = ["order_id", "user_id", "skill_name", "correct"]
train, test = (pandas.DataFrame(rows, columns=names) for rows in json.load(sys.stdin))
model = Model(seed=0, num_fits=1, parallel=False)
model.fit(data=train)
found = model.predict(data=test)
print(((found.correct - found.correct_predictions) ** 2).groupby(found.user_id).mean().pow(0.5).mean())
"""


def runs_of(student: Student) -> list[Run]:
    by_skill = defaultdict(list)
    for skill, answer in student:
        by_skill[skill].append(answer)
    return sorted(by_skill.items())


def predictions(student: Student, parameters: Floats) -> Floats:
    """The chance of each answer being right, from those before it."""
    skills = np.array([skill for skill, _ in student])
    known = np.empty(len(student))
    known[np.argsort(skills, kind="stable")] = expectations(Runs.of(runs_of(student)), parameters)[0]
    return np.asarray(known * (1 - parameters[skills, 3]) + (1 - known) * parameters[skills, 2])


def _error(student: Student, predicted: Floats, start: int = 0) -> float:
    return float(np.sqrt(np.mean((predicted - [answer for _, answer in student])[start:] ** 2)))


def bagged(training: list[Student], testing: list[Student], plain: Floats, grouping: Grouping) -> None:
    """A test student is placed by the first half of their answers, and scored on the second."""
    vectors = np.array([own_parameters(runs_of(each), START) for each in training])

    def fit(students: list[list[Run]]) -> Floats:
        return fit_parameters(Runs.of([run for runs in students for run in runs]), plain, GROUP_FIRMNESS)

    bag, errors = Bagged(find_centres(vectors, grouping, MAX_GROUPS), [*map(runs_of, training)], vectors, fit), []
    for student in (each for each in testing if len(each) > 1):
        half = len(student) // 2
        each = np.array(
            [predictions(student, found) for found in bag.nearest(own_parameters(runs_of(student[:half]), START))]
        )
        errors.append([_error(student, each[:count].mean(axis=0), half) for count in range(1, MAX_GROUPS + 1)])
    means = np.mean(errors, axis=0)
    print(
        f"{grouping}, RMSE of the second halves:", ", ".join(f"K to {k}: {means[k - 1]:.4f}" for k in (1, 2, 5, 10, 20))
    )


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--pybkt-python", type=Path, help="a Python that has pyBKT")
    options, students = parser.parse_args(), defaultdict[str, Student](list)
    for row in rows_of(options.data / "knowledge-tracing/responses.csv"):
        students[row["student"]].append((int(row["skill"]), row["correct"] == "1"))
    split = rows_of(options.data / "knowledge-tracing/students.csv")
    training, testing = (
        [students[row["student"]] for row in split if row["split"] == part] for part in ("train", "test")
    )
    skills = 1 + max(skill for each in students.values() for skill, _ in each)
    plain = fit_parameters(Runs.of([run for each in training for run in runs_of(each)]), np.tile(START, (skills, 1)), 1)
    print(f"Plain, RMSE per student: {np.mean([_error(each, predictions(each, plain)) for each in testing]):.4f}")
    bagged(training, testing, plain, "k-means")
    bagged(training, testing, plain, "spectral")
    if options.pybkt_python:
        tables = [
            [
                (at, user, f"s{skill}", int(answer))
                for user, each in enumerate(part)
                for at, (skill, answer) in enumerate(each)
            ]
            for part in (training, testing)
        ]
        said = subprocess.check_output([options.pybkt_python, "-c", _PYBKT], input=json.dumps(tables), text=True)
        print(f"pyBKT: {float(said.split()[-1]):.4f}")


if __name__ == "__main__":
    main()
