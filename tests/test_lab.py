import time
from datetime import UTC, datetime

import numpy as np
import pytest
from ferrosight.pellets.lab.correction import Pair, fit_correction
from ferrosight.pellets.tally import Tally
from ferrosight.storage import history
from support.scenes import picture, png
from support.service import running_plant

SIEVES_MM = np.array([9, 10, 12.5, 14, 16])
STATIONS = "[stations.a]\nsource = 'upload'\nmm_per_px = {}\n[stations.b]\nsource = 'upload'\nmm_per_px = 0.4\n"


def pellets(seed):
    rng = np.random.default_rng(seed)
    return rng.uniform(11, 13) * np.exp(0.15 * rng.standard_normal(20_000))


def sieved(sizes_mm):
    return np.array([100 * (sizes_mm[sizes_mm < sieve] ** 3).sum() / (sizes_mm**3).sum() for sieve in SIEVES_MM])


def seen(sizes_mm):
    return Tally.of(sizes_mm, np.zeros(len(sizes_mm), int))


def pairs(distort, noise_pct=0.5, count=8):
    rng = np.random.default_rng(0)
    beds = [pellets(seed) for seed in range(count)]
    return [Pair(SIEVES_MM, sieved(bed) + rng.normal(0, noise_pct, 5), seen(distort(bed))) for bed in beds]


def test_a_scale_error_is_recovered_with_one_parameter():
    correction, left_out = fit_correction(pairs(lambda size: size * 1.05))
    assert (correction.scale, correction.spread) == (pytest.approx(1 / 1.05, abs=0.002), 1)
    assert left_out.passing_error_pct < 0.6


def test_a_narrowed_distribution_is_widened():
    correction, _ = fit_correction(pairs(lambda size: 12 * (size / 12) ** 0.85))
    assert (correction.scale, correction.spread) == pytest.approx((1, 1 / 0.85), abs=0.02)


def test_noise_or_too_few_samples_earn_no_correction():
    assert fit_correction(pairs(lambda size: size, noise_pct=3)) is None
    assert fit_correction(pairs(lambda size: size * 1.05, count=4)) is None


def test_left_out_errors_are_not_those_of_the_fit():
    factors = iter([1.05] * 4 + [1.15])
    _, left_out = fit_correction(pairs(lambda size: size * next(factors), 0, count=5))
    assert left_out.d50_error_mm > 0.39  # in the fit itself it would be about 0.35


def record(client, station, time_s, sizes_mm):
    setup = client.plant.stations[station].setup.id
    with client.plant.database.transaction(writing=True) as connection:
        tick = history.Entry(station, time_s, 0, -int(time_s), "good", None, False, setup, seen(sizes_mm))
        history.add_tick(connection, tick, "{}")


def send(client, stations, time_s, sizes_mm):
    sample = {
        "stations": stations,
        "sampled_at": datetime.fromtimestamp(time_s + 600, UTC).isoformat(),
        "delay_s": 600,
        "sieves_mm": SIEVES_MM.tolist(),
        "passing_pct": sieved(sizes_mm).tolist(),
    }
    answer = client.post("/v1/lab/samples", json=sample)
    assert answer.status_code == 201, answer.text
    return answer.json()["id"]


def upload(client):
    return client.post("/v1/stations/a/frames", content=png(picture())).json()


def test_a_correction_from_samples_to_suspension(tmp_path):
    hours_s = [time.time() - 3600 * hour for hour in range(1, 8)]
    with running_plant(tmp_path, STATIONS.format(0.4)) as client:
        plain = upload(client)
        assert (plain["lab"]["checked"], plain["lab"]["note"]) == (False, "Not checked against a sieve.")
        assert "it takes 5 samples" in client.put("/v1/stations/a/lab/correction").json()["detail"]
        for seed, time_s in enumerate(hours_s):
            record(client, "a", time_s, pellets(seed) * 1.04)
            record(client, "a", time_s + 600, pellets(seed) * 1.5)  # what a forgotten delay would compare
        for seed, time_s in enumerate(hours_s[:6]):
            send(client, ["a"], time_s, pellets(seed))

        checked = client.get("/v1/stations/a").json()
        assert checked["lab"]["errors"]["d50_bias_mm"] == pytest.approx(0.04 * 12.8, abs=0.04)
        assert (checked["distribution"], checked["lab"]["correction"]) == (plain["distribution"], None)

        name = client.put("/v1/stations/a/lab/correction").json()["switched_on"]["name"]
        corrected = client.get("/v1/stations/a").json()
        assert corrected["distribution"]["d50_mm"] == pytest.approx(plain["distribution"]["d50_mm"] / 1.04, rel=0.002)
        assert (corrected["raw_distribution"], corrected["lab"]["correction"]) == (plain["distribution"], name)
        assert corrected["lab"]["errors"]["d50_error_mm"] < 0.02

        send(client, ["a"], hours_s[6], pellets(6) * 0.9)  # a later sample shows that it no longer holds
        assert client.get("/v1/stations/a").json()["lab"]["errors"]["d50_error_mm"] > 1
    with running_plant(tmp_path, STATIONS.format(0.4)) as client:
        assert upload(client)["distribution"] == corrected["distribution"]
    with running_plant(tmp_path, STATIONS.format(0.41)) as client:
        suspended = upload(client)
        assert (suspended["lab"]["suspended_correction"], suspended["lab"]["checked"]) == (name, False)
        assert suspended["raw_distribution"] is None
        assert client.delete("/v1/stations/a/lab/correction").json()["switched_on"] is None


def test_a_combined_belt_is_compared_but_fits_nothing(plant):
    client, time_s = plant(STATIONS.format(0.4)), time.time() - 7200
    record(client, "a", time_s, pellets(0) * 0.8)
    record(client, "b", time_s, pellets(0)[:4000] * 1.1)
    sample_id = send(client, ["A", "b"], time_s, pellets(0))
    report = client.get("/v1/stations/b/lab").json()
    (comparison,) = report["comparisons"]
    both_pct = (sieved(pellets(0) * 0.8) + sieved(pellets(0)[:4000] * 1.1)) / 2
    assert comparison["camera_passing_pct"] == pytest.approx(both_pct, abs=0.1)
    assert (comparison["not_fitted_because"], report["raw"]) == ("it is from a combined belt", None)
    assert [client.delete(f"/v1/lab/samples/{sample_id}").status_code for _ in range(2)] == [204, 404]


def test_a_sheet_is_taken_whole_or_not_at_all_and_may_be_sent_again(plant):
    client = plant(STATIONS.format(0.4))
    sheet = "station;time;16;9;pan\na;2026-07-01 08:00;5;90;5\n{};2026-07-01 10:00;5;90;5\n"
    refused = client.post("/v1/lab/sheets", content=sheet.format("c"))
    assert (refused.status_code, refused.json()["detail"]) == (422, "there is no station 'c'; there are a, b")
    assert "future" in client.post("/v1/lab/sheets", content=sheet.format("a").replace("2026", "2926")).text
    assert client.get("/v1/stations/a/lab").json()["comparisons"] == []
    first, again = (client.post("/v1/lab/sheets?delay_s=45", content=sheet.format("a")).json() for _ in range(2))
    assert first == again
    assert (first[0]["sample"]["sampled_at"], first[0]["sample"]["delay_s"]) == ("2026-07-01T06:00:00Z", 45)
    assert len(client.get("/v1/stations/a/lab").json()["comparisons"]) == 2
