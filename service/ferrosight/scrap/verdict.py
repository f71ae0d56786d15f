"""From a load's layers and the rules to a proposed grade and deduction."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ferrosight.scrap.clear_view import Skip
from ferrosight.scrap.findings import Deduction, Flag, Hazard, HazardCheck, LayerStatus, Rating, Unchecked, Verdict
from ferrosight.scrap.rules import Rules, is_same_grade

Shares = dict[str, float]


def as_percent(amounts: Mapping[str, float]) -> Shares:
    total = sum(amounts.values())
    return {name: round(100 * amount / total, 2) for name, amount in amounts.items()}


def by_mass(area_pct: Shares | None, rules: Rules) -> Shares | None:
    if not (area_pct and rules.mass_factors):
        return None
    return as_percent({name: share * rules.mass_factors[name] for name, share in area_pct.items()})


def grade_by_limits(area_pct: Shares, rules: Rules) -> tuple[str | None, str]:
    """The grade, and the rule in words."""
    shares_pct, basis = by_mass(area_pct, rules) or area_pct, "mass" if rules.mass_factors else "area"
    missed: list[str] = []
    for grade in (grade for grade in rules.grades if grade.limits):
        if not (broken := [limit for limit in grade.limits if not limit.holds(shares_pct)]):
            met = ", ".join(limit.describe(shares_pct) for limit in grade.limits)
            return grade.name, " ".join([f"{grade.name}, by {basis}: {met}.", *missed])
        missed.append(f"Not {grade.name}: {broken[0].describe(shares_pct)}.")
    if not missed:
        return None, "The rules set no limits on class shares, so they give no grade."
    return None, " ".join([f"No grade fits, by {basis}.", *missed])


def deductions_for(grade: str | None, area_pct: Shares | None, rules: Rules) -> tuple[float | None, list[Deduction]]:
    """The total and its parts. A grade that the rules do not list has no total, which is not the same as 0."""
    if (listed := rules.grade(grade)) is None:
        return None, []
    parts = [Deduction(rule=f"Every load of {listed.name}", pct=listed.deduction_pct)] * (listed.deduction_pct > 0)
    shares_pct = by_mass(area_pct, rules) or area_pct
    for rule in rules.deductions:
        if rule.grades and not any(is_same_grade(name, grade) for name in rule.grades):
            continue
        if shares_pct is None:
            parts.append(Deduction(rule=f"{rule.name}: not assessed, for want of class shares", pct=0))
        elif (excess := rule.share_pct(shares_pct) - rule.above_pct) > 0:
            why = f"{rule.name}: {rule.describe(shares_pct)}, and {rule.above_pct:g}% is free"
            parts.append(Deduction(rule=why, pct=round(rule.fixed_pct + excess * rule.pct_per_point, 2)))
    return min(100.0, round(sum(part.pct for part in parts), 2)), parts


def judge(
    cameras: Mapping[str, Sequence[Rating]],
    rules: Rules,
    declared_grade: str | None = None,
    excluded: Sequence[Rating] = (),
    has_gap: bool = False,
) -> Verdict:
    """Each camera's ratings are by one model, from the top down. Of `excluded` ones only the alarms count."""
    pictures = [rating for ratings in cameras.values() for rating in ratings]
    # A spoilt picture stands for a layer that nobody saw.
    layers = [rating for rating in pictures if rating.reason != Skip.EMPTY]
    rated, usable = _rated(layers), [layer for layer in layers if layer.status is not LayerStatus.UNUSABLE]
    area_pct = _pooled(rated)
    shortfall = _shortfall(len(layers), usable, len(rated), rules)
    grade, rule = (None, shortfall) if shortfall else _grade(rated, rules)
    deduction_pct, deductions = deductions_for(grade, area_pct, rules)
    alarms = alarms_in([*pictures, *excluded])
    is_dressed = any(_is_dressed(ratings, rules) for ratings in cameras.values())
    if is_dressed and grade:
        below = [layer for ratings in cameras.values() for layer in _top_and_rest(ratings)[1]]
        rule += f" Without its top layer the load would be {_grade(below, rules)[0] or 'of no grade'}."
    flags = {
        Flag.DRESSED_TOP: is_dressed,
        Flag.DIFFERS_FROM_DECLARED: grade and declared_grade and not is_same_grade(grade, declared_grade),
        Flag.UNRATED_LAYERS: 0 < len(rated) < len(layers),
        Flag.CAMERA_GAP: has_gap,
    }
    return Verdict(
        grade=grade,
        rule=rule,
        deduction_pct=deduction_pct,
        deductions=deductions,
        layers=len(usable),
        rated_layers=len(rated),
        votes={} if area_pct else _votes(rated),
        area_pct=area_pct,
        mass_pct=by_mass(area_pct, rules),
        hazards=HazardCheck.FOUND if alarms else _hazard_check(layers, has_gap),
        unchecked=[what for what in Unchecked if any(what in layer.unchecked for layer in rated)],
        alarms=alarms,
        flags=[flag for flag, stands in flags.items() if stands],
        model=next((rating.model for rating in pictures if rating.model), None),
        simulated_model=any(rating.simulated_model for rating in pictures),
        rules=rules.label,
    )


def alarms_in(ratings: Sequence[Rating]) -> list[Hazard]:
    seen = {sighting.kind for rating in ratings for sighting in rating.hazards}
    return [kind for kind in Hazard if kind in seen]


def _rated(ratings: Sequence[Rating]) -> list[Rating]:
    return [rating for rating in ratings if rating.status is LayerStatus.RATED]


def _shortfall(layers: int, usable: list[Rating], rated: int, rules: Rules) -> str | None:
    if not usable:
        return "There is no usable layer."
    if all(layer.status is LayerStatus.RECORDED for layer in usable):
        return "The layers are recorded, and no model has rated them."
    if rated < rules.least_layers or 100 * rated < rules.least_rated_pct * layers:
        needed = f"at least {rules.least_layers} and {rules.least_rated_pct:g}%"
        return f"Only {rated} of {layers} layers could be rated, and a grade needs {needed}."
    return None


def _pooled(rated: Sequence[Rating]) -> Shares | None:
    """A layer weighs as much as it covers, so that the last sweepings count for little."""
    covered: Shares = {}
    for layer in rated:
        for name, share in (layer.area_pct or {}).items():
            covered[name] = covered.get(name, 0) + share * (layer.cargo_pct or 0)
    return as_percent(covered) if any(covered.values()) else None


def _votes(rated: Sequence[Rating]) -> dict[str, int]:
    return dict(Counter(layer.grade for layer in rated if layer.grade).most_common())


def _grade(rated: Sequence[Rating], rules: Rules) -> tuple[str | None, str]:
    if area_pct := _pooled(rated):
        return grade_by_limits(area_pct, rules)
    (grade, most), *others = _votes(rated).items()
    tally = f"{most} of {len(rated)} rated layers are {grade}, and {rules.least_agreement_pct:g}% must agree."
    if 100 * most < rules.least_agreement_pct * len(rated) or (others and others[0][1] == most):
        return None, f"The layers disagree: {tally}"
    return grade, f"{grade}, by the layers' grades: {tally}"


def _top_and_rest(ratings: Sequence[Rating]) -> tuple[list[Rating], list[Rating]]:
    layers = [rating for rating in ratings if rating.status is not LayerStatus.UNUSABLE]
    return _rated(layers[:1]), _rated(layers[1:])


def _is_dressed(ratings: Sequence[Rating], rules: Rules) -> bool:
    """Whether the top is unlike the rest and, as far as the rules can say, better paid."""
    top, rest = _top_and_rest(ratings)
    if not (top and rest):
        return False
    top_pct, rest_pct = _pooled(top), _pooled(rest)
    if top_pct and rest_pct:
        difference_points = sum(abs(share - rest_pct[name]) for name, share in top_pct.items()) / 2
        return difference_points >= rules.dressed_points and _may_pay_more(
            _standing(_grade(top, rules)[0], top_pct, rules), _standing(_grade(rest, rules)[0], rest_pct, rules)
        )
    others = [grade for grade, count in _votes(rest).items() if grade != top[0].grade for _ in range(count)]
    standing = _standing(top[0].grade, None, rules)
    return 2 * sum(_may_pay_more(standing, _standing(grade, None, rules)) for grade in others) > len(rest)


def _standing(grade: str | None, area_pct: Shares | None, rules: Rules) -> tuple[int, float] | None:
    """Lower is better paid. None where the rules do not say."""
    deduction_pct, _ = deductions_for(grade, area_pct, rules)
    return None if deduction_pct is None else (rules.rank(grade), deduction_pct)


def _may_pay_more(top: tuple[int, float] | None, rest: tuple[int, float] | None) -> bool:
    return rest is None or (top is not None and top < rest)


def _hazard_check(layers: Sequence[Rating], has_gap: bool) -> HazardCheck:
    checks = {layer.hazard_check for layer in layers}
    if has_gap or not checks:
        checks.add(HazardCheck.NOT_CHECKED)
    return checks.pop() if len(checks) == 1 else HazardCheck.PARTLY_CHECKED
