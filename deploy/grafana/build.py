"""Writes dashboards/*.json. Change this file, not those."""

import json
from pathlib import Path

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, statetimeline, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as option
from grafana_foundation_sdk.models import dashboard as model

SOURCE = option.DataSourceRef("prometheus", "${source}")
ONE = 'station="$station"'
QUIET, AMBER, RED = "#8e8e8e", "orange", "red"
MM, PCT = "suffix: mm", "percent"
QUALITY = {0: ("bad", RED), 1: ("uncertain", AMBER), 2: ("good", QUIET)}
RAISED = {0: ("clear", QUIET), 1: ("ALARM", RED)}
WORKING = {0: ("FAILED", RED), 1: ("working", QUIET)}
HAZARDS = {0: ("not checked", AMBER), 1: ("partly checked", AMBER), 2: ("none seen", QUIET), 3: ("FOUND", RED)}
SIMULATED = {0: ("camera", QUIET), 1: ("SIMULATED", "blue")}


def code_of(metric, names, selector=""):
    """One number for a state that is exported as a series for each of its values."""
    series = (f'{n} * (ferrosight_{metric}{{{metric}="{name}",{selector}}} == 1)' for n, name in enumerate(names))
    return f"max by (station) ({' or '.join(series)})"


def quality(selector=""):
    return code_of("quality", ("bad", "uncertain", "good"), selector)


def hazards(selector=""):
    return code_of("hazards", ("not_checked", "partly_checked", "none_seen", "found"), selector)


def panel(builder, title, queries, width, height, instant=False, unit=None, states=None):
    builder.title(title).datasource(SOURCE).span(width).height(height)
    for letter, (expression, legend) in zip("ABCDEFGH", queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).expr(expression).legend_format(legend)
        builder.with_target(query.instant() if instant else query.range())
    if unit:
        builder.unit(unit)
    if states:
        results = {str(value): model.ValueMappingResult(text, colour) for value, (text, colour) in states.items()}
        builder.mappings([model.ValueMap(results)])
    return builder


def quiet(builder):
    return builder.color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(QUIET))


def now(title, expression, legend="{{station}}", width=4, decimals=1, text=option.BigValueTextMode.AUTO, **more):
    """An instant query: over a range, Grafana would go on showing the last value that there was."""
    tile = stat.Panel().no_value("no data").decimals(decimals).graph_mode(option.BigValueGraphMode.NONE)
    tile.text_mode(text).reduce_options(common.ReduceDataOptions().calcs(["last"]))
    return panel(quiet(tile), title, {expression: legend}, width, 4, instant=True, **more)


def each(title, expression, width=8, **more):
    return now(title, expression, width=width, text=option.BigValueTextMode.VALUE_AND_NAME, **more)


def named(title, expression, legend, width=4):
    return now(title, expression, legend, width, text=option.BigValueTextMode.NAME)


def trend(title, queries, unit=None, width=12):
    lines = timeseries.Panel().span_nulls(False).show_points(option.VisibilityMode.NEVER)
    lines.legend(common.VizLegendOptions().show_legend(True).placement(option.LegendPlacement.BOTTOM))
    return panel(lines, title, queries, width, 8, unit=unit)


def stacked(title, queries):
    layers = trend(title, queries, PCT).stacking(common.StackingConfig().mode(option.StackingMode.NORMAL))
    return layers.fill_opacity(70).line_width(0).min(0).max(100)


def timeline(title, queries, states, width=12):
    bars = statetimeline.Panel().merge_values(True).span_nulls(False)
    bars.legend(common.VizLegendOptions().show_legend(False))
    return panel(quiet(bars), title, queries, width, 7, states=states)


def alarms(selector, legend, width=12):
    """Zoomed out, a short alarm must not fall between two points."""
    return timeline(
        "Alarms", {f"max_over_time(ferrosight_alarm{{{selector}}}[$__rate_interval])": legend}, RAISED, width
    )


def styled(builder, series, **properties):
    values = [model.DynamicConfigValue(f"custom.{key}", value) for key, value in properties.items()]
    grey = model.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": QUIET})
    return builder.override_by_name(series, [*values, grey])


def board(uid, title, panels, kind=None):
    built = dashboard.Dashboard(title).uid(f"ferrosight-{uid}").tags(["ferrosight"]).refresh("5s")
    built.time("now-1h", "now").tooltip(model.DashboardCursorSync.CROSSHAIR)
    links = dashboard.DashboardLink("Ferrosight").type(model.DashboardLinkType.DASHBOARDS).tags(["ferrosight"])
    built.link(links.placement(None))
    built.with_variable(dashboard.DatasourceVariable("source").label("Data source").type("prometheus"))
    if kind:
        stations = dashboard.QueryVariable("station").label("Station").datasource(SOURCE)
        stations.query(f'label_values(ferrosight_info{{kind="{kind}"}}, station)')
        built.with_variable(stations.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED))
    for number, one in enumerate(panels, 1):
        built.with_panel(one.id(number))
    return json.loads(JSONEncoder().encode(built.build()))


def overview():
    return [
        each("Quality", quality(), 12, states=QUALITY),
        each("Alarms", "max by (station) (ferrosight_alarm)", 12, states=RAISED),
        each("D50", "ferrosight_d50_mm", unit=MM, decimals=2),
        each("On size", "ferrosight_on_size_pct", unit=PCT),
        each("Pictures from", "ferrosight_simulated", states=SIMULATED),
        trend("D50", {"ferrosight_d50_mm": "{{station}}"}, MM),
        trend("On-size share", {"ferrosight_on_size_pct": "{{station}}"}, PCT),
        timeline("Quality", {quality(): "{{station}}"}, QUALITY),
        timeline("Scrap hazards", {hazards(): "{{station}}"}, HAZARDS),
    ]


def state_tiles():
    good = f'ferrosight_quality{{{ONE},quality="good"}} == 1'
    why = f'ferrosight_reason{{{ONE}}} or label_replace({good}, "reason", "none", "", "")'
    return [
        now("Quality", quality(ONE), states=QUALITY),
        named("Reason", why, "{{reason}}"),
        now("Pictures from", f"ferrosight_simulated{{{ONE}}}", states=SIMULATED),
    ]


def pellets():
    d50 = {
        f"ferrosight_d50_mm{{{ONE}}}": "D50",
        f"ferrosight_sampling_noise_d50_mm{{{ONE}}}": "95% {{bound}}",
        f"ferrosight_d50_limit_mm{{{ONE}}}": "limit, {{bound}}",
    }
    dashed = {"lineStyle": {"fill": "dash", "dash": [8, 8]}}
    band = styled(trend("D50, with its band of sampling noise", d50, MM), "95% low", lineWidth=0)
    styled(band, "95% high", lineWidth=0, fillOpacity=25, fillBelowTo="95% low")
    styled(styled(band, "limit, low", **dashed), "limit, high", **dashed)
    on_size = {f"ferrosight_on_size_pct{{{ONE}}}": "on size", f"ferrosight_on_size_limit_pct{{{ONE}}}": "limit"}
    return [
        *state_tiles(),
        now("D50", f"ferrosight_d50_mm{{{ONE}}}", unit=MM, decimals=2),
        now("On size", f"ferrosight_on_size_pct{{{ONE}}}", unit=PCT),
        now(
            "Checked against a sieve", f"ferrosight_lab_checked{{{ONE}}}", states={0: ("no", AMBER), 1: ("yes", QUIET)}
        ),
        band,
        styled(trend("On-size share", on_size, PCT), "limit", **dashed),
        stacked("Size classes, by mass", {f"ferrosight_fraction_pct{{{ONE}}}": "{{size_mm}} mm"}),
        trend("Defects, by mass", {f'ferrosight_class_pct{{{ONE},class!="nice"}}': "{{class}}"}, PCT),
        alarms(ONE, "{{alarm}}"),
        timeline("Quality", {quality(ONE): "quality"}, QUALITY),
    ]


def scrap():
    shares = bargauge.Panel().orientation(option.VizOrientation.HORIZONTAL).min(0).max(100).no_value("no data")
    shares.display_mode(option.BarGaugeDisplayMode.BASIC).reduce_options(common.ReduceDataOptions().calcs(["last"]))
    area = f"ferrosight_load_area_pct{{{ONE}}}"
    return [
        *state_tiles(),
        now("Hazards", hazards(ONE), width=8, states=HAZARDS),
        now("Frames with no load", f"ferrosight_unassigned_frames{{{ONE}}}", decimals=0),
        now("Load", f"ferrosight_load_id{{{ONE}}}", decimals=0, unit="none"),
        named("Status", f"ferrosight_load_status{{{ONE}}} == 1", "{{status}}"),
        now("Layers", f"ferrosight_load_layers{{{ONE}}}", decimals=0),
        named("Grade, a proposal until confirmed", f"ferrosight_load_grade{{{ONE}}}", "{{grade}}", 8),
        now("Deduction", f"ferrosight_load_deduction_pct{{{ONE}}}", unit=PCT),
        panel(quiet(shares), "This load, by visible area", {f"{area} > 0": "{{class}}"}, 12, 8, instant=True, unit=PCT),
        stacked("Loads, by visible area", {area: "{{class}}"}),
        alarms(ONE, "{{alarm}}"),
        timeline("Flags", {f"ferrosight_load_flag{{{ONE}}}": "{{flag}}"}, {0: ("clear", QUIET), 1: ("FLAG", AMBER)}),
        trend("Deduction", {f"ferrosight_load_deduction_pct{{{ONE}}}": "deduction"}, PCT),
        trend("Layers of each load", {f"ferrosight_load_layers{{{ONE}}}": "layers"}),
    ]


def health():
    job = 'job="ferrosight"'
    parts = {f"up{{{job}}}": "{{instance}} answers", "ferrosight_healthy": "{{instance}} health"}
    parts |= {"ferrosight_history_up": "{{instance}} history", "ferrosight_redis_up": "{{instance}} Redis"}

    def per_second(title, counter, unit, legend="{{station}}"):
        return trend(title, {f"rate({counter}[$__rate_interval])": legend}, unit, 8).min(0)

    return [
        named("Models", "ferrosight_info", "{{station}}: {{model}} on {{device}}", 24),
        timeline("Service", parts, WORKING),
        timeline("Quality", {quality(): "{{station}}"}, QUALITY),
        per_second("Frames measured", "ferrosight_frames_measured_total", "suffix: /s"),
        per_second("Frames dropped for lack of time", "ferrosight_frames_dropped_total", "suffix: /s"),
        per_second("Frames damaged", "ferrosight_frames_damaged_total", "suffix: /s"),
        trend("Age of the newest frame", {"ferrosight_age_s": "{{station}}"}, "s", 8),
        trend("Reconnections in 15 minutes", {"increase(ferrosight_reconnections_total[15m])": "{{station}}"}, width=8),
        trend("History writes waiting", {"ferrosight_history_waiting": "{{instance}}"}, width=8),
        per_second("Processor", f"process_cpu_seconds_total{{{job}}}", "suffix: cores", "{{instance}}").span(12),
        trend("Memory", {f"process_resident_memory_bytes{{{job}}}": "{{instance}}"}, "bytes"),
    ]


def dashboards():
    return {
        "overview": board("overview", "Plant overview", overview()),
        "pellets": board("pellets", "Pellet station", pellets(), "pellets"),
        "scrap": board("scrap", "Scrap yard", scrap(), "scrap"),
        "health": board("health", "Service health", health()),
    }


if __name__ == "__main__":
    for name, content in dashboards().items():
        (Path(__file__).parent / "dashboards" / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")
