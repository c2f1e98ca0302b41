"""Groups, weights and DIF: agreement with R, and simulations.

python -m benchmarks models.groups r FOLDER    # FOLDER keeps R's results; takes about 5 minutes
python -m benchmarks models.groups gaps | regression | fit | dif [REPLICATIONS]
python -m benchmarks models.groups exam | whole
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

import qml
from benchmarks.inputs import SHARED
from benchmarks.markdown import print_table, rate
from benchmarks.timing import best_seconds, run_r

DATA = SHARED / "data"


def read(name: str) -> list[pd.DataFrame]:
    parts = "responses", "q_matrix", "persons"
    return [pd.read_csv(DATA / name / f"{part}.csv", index_col=0) for part in parts]


def random_q(seed: int, n_attributes: int = 4, n_items: int = 20) -> pd.DataFrame:
    sizes = {"n_attributes": n_attributes, "n_items": n_items, "n_persons": 10}
    return qml.simulate(random_state=seed, **sizes).true_q_matrix


def beside_r(folder: str):
    q = random_q(0)
    study = qml.simulate_groups(q, n_persons=700, dif=dict.fromkeys(q.index[[5, 12]], -0.15))
    X, timss_q, persons = read("timss11_g4_aut")
    cases = {
        "simulated": ((study.responses, q, study.groups), ["gdina", "cdm", "wald", "lr"]),
        "timss_content": ((X, timss_q.iloc[:, :3], persons["female"]), ["gdina", "cdm", "wald"]),
        "timss": ((X, timss_q, persons["female"]), ["gdina", "cdm"]),
    }
    for case, (tables, jobs) in cases.items():
        (own := Path(folder, case)).mkdir(parents=True, exist_ok=True)
        for table, name in zip(tables, ["responses", "q_matrix", "groups"], strict=True):
            table.to_csv(own / f"{name}.csv")
        for job in jobs:
            if not (file := own / f"{job}.json").exists():
                file.write_text(run_r(__file__, own, job))
            if text := file.read_text():
                yield {"test": case, "R": job} | compare(job, json.loads(text), *tables)


@threadpool_limits.wrap(1)
def compare(job, peer, X, q, groups):
    def fit(**options):
        return qml.GDINA(q, **options).fit(X, groups=groups)

    def test():
        wald = {"method": "wald", "anchors": [], "information": "incomplete"}
        return qml.dif(
            model, X, groups, **wald if job == "wald" else {"method": "lr", "anchors": []}
        )

    model = fit()
    if "rates" in peer:
        rates = fit(diagnosis="plug_in").group_mastery_.to_numpy().ravel()
        agreement = (
            f"deviance {-2 * model.log_likelihood_:,.2f} (R {peer['deviance']:,.2f}); "
            f"rates within {abs(rates - np.ravel(peer['rates'])).max():.4f}"
        )
    else:
        ours, theirs = test()["statistic"].to_numpy(), np.array(peer["statistics"], float)
        if job == "lr":  # GDINA 2.9.12 gives deviances here, which differ from these by a constant
            theirs -= np.median(theirs - ours)
        gaps = abs(ours - theirs)
        agreement = (
            f"r = {np.corrcoef(ours, theirs)[0, 1]:.4f}; statistics differ by "
            f"{np.median(gaps):.3f} (median) to {gaps.max():.2f}"
        )
    repeats = 5 if len(X) < 2000 else 1
    seconds = best_seconds(fit if "rates" in peer else test, repeats, time.process_time)
    times = {"R (s)": f"{peer['seconds']:.1f}", "qml (s)": f"{seconds:.3f}"}
    if "rates" in peer:
        as_r = best_seconds(lambda: fit(n_init=1, missing="ignore"), repeats, time.process_time)
        agreement += f"; {peer['seconds'] / as_r:.0f} times with one start and no test of skips"
    return {"agreement": agreement, **times, "ratio": round(peer["seconds"] / seconds)}


def gaps(replications: int = 150):
    clustered = {"cluster_size": 20, "cluster_spread": 0.4}
    designs = {
        "2 × 700": {},
        "weights": {"oversampling": 0.5},
        "35 clusters a group": clustered,
        "weights and clusters": clustered | {"oversampling": 0.5},
        "2 × 60": {"n_persons": 60},
        "20 classes of 30": {"n_persons": 30, "proficiency": [0, 0.5] * 10},
    }
    for name, design in designs.items():
        errors, naive, covered, rate_covered = [], [], [], []
        for seed in range(replications):
            q = random_q(seed)
            study = qml.simulate_groups(q, random_state=seed, **{"n_persons": 700} | design)
            X, groups, weights = study.responses, study.groups, study.weights
            model = qml.GDINA(q).fit(X, groups=groups, sample_weight=weights)
            given = model, X, groups, weights, study.clusters
            found, rates = qml.mastery_differences(*given).head(4), qml.mastery_rates(*given)
            truth = (study.rates.loc[1] - study.rates.loc[0]).to_numpy()
            errors.append(found["difference"] - truth)
            covered.append((found["lower"] <= truth) & (truth <= found["upper"]))
            true_rates = study.rates.to_numpy().ravel()
            rate_covered.append((rates["lower"] <= true_rates) & (true_rates <= rates["upper"]))
            sums = model.predict_proba(X).mul(weights, axis=0).groupby(groups).sum()
            means = sums.div(weights.groupby(groups).sum(), axis=0)
            naive.append(means.loc[1] - means.loc[0] - truth)
        yield {
            "design": name,
            "bias": f"{np.mean(errors):+.3f}",
            "bias of mean posteriors": f"{np.mean(naive):+.3f}",
            "gap covered": rate(np.mean(covered)),
            "rate covered": rate(np.mean(rate_covered)),
        }


def regression(replications: int = 100):
    found = {"covariate (0.8)": [], "outcome (0.5)": []}
    for seed in range(replications):
        generator, q = np.random.default_rng(seed), random_q(seed)
        age = generator.normal(size=1000)
        profiles = 1 * (generator.random((1000, 4)) < expit(0.8 * age[:, None]))
        X = qml.simulate_nida(q, profiles=profiles, random_state=generator).responses
        model = qml.GDINA(q).fit(X)
        slopes = qml.regress_mastery(model, X, age).query("term != 'intercept'")
        outcome = 0.5 * profiles.sum(axis=1) + generator.normal(size=1000)
        found["covariate (0.8)"].append(slopes.assign(truth=0.8))
        effects = qml.regress_outcome(model, X, outcome, jointly=True)
        found["outcome (0.5)"].append(effects.assign(truth=0.5))
    for name, tables in found.items():
        table = pd.concat(tables)
        covered = table["truth"].between(table["lower"], table["upper"]).mean()
        yield {"effect": name, "mean": rate(table["estimate"].mean()), "covered": rate(covered)}


def fit(replications: int = 200):
    """How often a true model is rejected at .05 under sampling weights."""
    rejected = []
    for seed in range(replications):
        q = random_q(seed, 3, 15)
        study = qml.simulate_groups(q, [0], n_persons=2000, oversampling=0.5, random_state=seed)
        X, weights = study.responses, 17 * study.weights
        model = qml.GDINA(q).fit(X, sample_weight=weights)
        items = qml.item_fit(model, X, weights)["p_adjusted"].min()
        rejected.append([qml.fit_statistics(model, X, weights)["m2_p"] < 0.05, items < 0.05])
    yield dict(zip(["M2", "any item"], map(rate, np.mean(rejected, axis=0)), strict=True))


def dif(replications: int = 50):
    by_degrees = {"softness": 1.0, "proficiency": (-0.5, 0.5)}
    designs = {
        "no DIF": (0, {}),
        "3 items": (3, {}),
        "3 items, by likelihood ratio": (3, {"method": "lr"}),
        "7 items, all one way": (7, {}),
        "3 items, weights": (3, {"oversampling": 0.5}),
        "3 items, weak test": (3, {"quality": "low"}),
        "3 items, a tenth of 3 points": (3, {"max_score": 3, "shift": 0.1}),
        "no DIF, skills by degrees 1 SD apart, GDINA": (0, by_degrees),
        "the same, PartialMastery": (0, by_degrees | {"model": qml.PartialMastery}),
    }
    for name, (n_items, given) in designs.items():
        design = dict(given)
        method, shift = design.pop("method", "score"), design.pop("shift", 0.15)
        kind = design.pop("model", qml.GDINA)
        flags = []
        for seed in range(replications):
            q = random_q(seed)
            items = np.random.default_rng(seed).permutation(q.index)[:n_items]
            shifts = dict.fromkeys(items, shift * (-1) ** seed)
            study = qml.simulate_groups(q, n_persons=700, dif=shifts, random_state=seed, **design)
            model = kind(q, max_score=design.get("max_score"))
            model.fit(study.responses, sample_weight=study.weights)
            table = qml.dif(model, study.responses, study.groups, study.weights, method=method)
            flags.append(table["flagged"].groupby(q.index.isin(items)).mean())
        means = pd.DataFrame(flags).mean()
        yield {"design": name, "found": rate(means.get(True, np.nan)), "false": rate(means[False])}


def exam():
    X, q, persons = read("mathexam14w")
    model = qml.GDINA(q).fit(X)
    for column in ("group", "gender"):
        table = qml.dif(model, X, persons[column]).query("flagged")
        yield {"groups": column, "flagged": table["effect"].round(2).to_dict()}


def whole():
    """How far the rate of the whole is from the weighted mean of the groups' rates."""
    cases = ("bfi25", "gender"), ("mathexam14w", "group"), ("pisa12_deu", "SEX")
    for name, column in (*cases, ("timss11_g4_aut", "female")):
        X, q, persons = read(name)
        weights = persons.get("TOTWGT", pd.Series(1.0, persons.index))
        for model in ("best", "gdina"):
            given = {"groups": persons[column], "sample_weight": weights, "method": None}
            analysis = qml.analyze(X, q, model=model, **given)
            rates = analysis.groups.rates.pivot(index="attribute", columns="group", values="rate")
            sizes = weights[analysis.mastery["in_fit"].to_numpy()].groupby(persons[column]).sum()
            gaps = rates @ sizes / sizes.sum() - analysis.attributes["mastery_rate"]
            yield {"test": name, "model": model, "largest gap": f"{abs(gaps).max():.4f}"}


if __name__ == "__main__":
    study, *arguments = sys.argv[1:]
    print_table(beside_r(*arguments) if study == "r" else globals()[study](*map(int, arguments)))
