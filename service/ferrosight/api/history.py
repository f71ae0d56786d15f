"""History and reports, for an MES or a spreadsheet."""

import math
from collections.abc import Iterator
from datetime import UTC, date, datetime
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import AwareDatetime, BaseModel, Field, field_validator

from ferrosight.api.common import ThePlant, TheStation, binary, csv_response, download, html_response, problems
from ferrosight.csv_text import csv_line, csv_text
from ferrosight.outputs import shift_report
from ferrosight.outputs.shift_report import Report
from ferrosight.pellets.distribution import Distribution, distribution_of
from ferrosight.quality import Quality, Reason
from ferrosight.stations.station import Station
from ferrosight.storage import history
from ferrosight.storage.database import Database

MOST_ENTRIES, MOST_REPORT_DAYS = 5000, 31
_CSV_PAGE = 200

router = APIRouter(prefix="/v1/stations/{station_id}", tags=["history"], responses=problems(_404="No such station"))


class HistoryEntry(BaseModel):
    """The frames of one tick or interval alone: never the rolling window, and never lab-corrected."""

    time: datetime = Field(description="Of a tick's newest frame, or the start of an interval, UTC")
    span_s: int = Field(description="Length of the interval, and 0 for a tick, s")
    sequence: int | None = Field(description="Of a tick's reading, count")
    quality: Quality = Field(description="Of the frames; for a tick without any, of its reading")
    reason: Reason | None = Field(description="Why a tick's quality is not good")
    simulated: bool = Field(description="True when the pictures came from the simulator")
    setup: str = Field(description="As in a reading")
    distribution: Distribution | None = Field(description="Null when nothing was measured")
    cursor: str = Field(description="Pass it as `cursor` to get the entries after this one")


class Period(BaseModel):
    start: AwareDatetime | None = Field(None, description="From this time on, with its offset")
    end: AwareDatetime | None = Field(None, description="Before this time")
    interval_s: int | None = Field(
        None, ge=1, le=history.DAY_S, description="Pool good frames over intervals this long, s"
    )

    @field_validator("interval_s")
    @classmethod
    def _nests(cls, interval_s: int | None) -> int | None:
        if interval_s and any(interval_s % span_s and span_s % interval_s for span_s in (60, 3600)):
            raise ValueError("it must divide a minute, be whole minutes that divide an hour, or be whole hours")
        return interval_s


class Page(Period):
    limit: int = Field(300, ge=1, le=MOST_ENTRIES, description="Most to return, entries")
    cursor: str | None = Field(
        None, pattern=r"^-?[0-9]{1,12}\.[0-9]{7}_[0-9]{1,19}_[a-z]+_[0-9a-z]*$", description="Of the last entry seen"
    )


def _place(cursor: str) -> tuple[float, int, str, str]:
    time_s, sequence, quality, setup = cursor.split("_")
    return float(time_s), int(sequence), quality, setup


def _cursor(entry: history.Entry) -> str:
    return f"{entry.time_s:.7f}_{entry.sequence or 0}_{entry.quality}_{entry.setup}"


def _entries(database: Database, station: Station, page: Page, newest: bool = False) -> list[HistoryEntry]:
    from_s, to_s = page.start.timestamp() if page.start else -math.inf, page.end.timestamp() if page.end else math.inf
    after = _place(page.cursor) if page.cursor else (-math.inf,)
    from_s = max(from_s, after[0] - (0 if page.interval_s else 1e-6))  # a cursor's time is rounded
    with database.transaction() as connection:
        if page.interval_s:
            stored = history.intervals(connection, station.name, from_s, to_s, page.interval_s, newest)
        else:
            stored = history.entries(connection, station.name, from_s, to_s, newest_first=newest)
        found = [
            HistoryEntry(
                **vars(entry),
                time=datetime.fromtimestamp(entry.time_s, UTC),
                distribution=distribution_of(entry.tally, station.config) if entry.tally else None,
                cursor=_cursor(entry),
            )
            for entry in islice((entry for entry in stored if _place(_cursor(entry)) > after), page.limit)
        ]
    return found[::-1] if newest else found


@router.get("/history")
def read_history(
    plant: ThePlant, station: TheStation, page: Annotated[Page, Query()], request: Request, response: Response
) -> list[HistoryEntry]:
    """Oldest first: the first `limit` from `start` or `cursor` on, or else the newest. `Link` names the next page."""
    is_paging = bool(page.start or page.cursor)
    found = _entries(plant.database, station, page, newest=not is_paging)
    if is_paging and len(found) == page.limit:
        following = request.url.include_query_params(cursor=found[-1].cursor)
        response.headers["Link"] = f'<{following.path}?{following.query}>; rel="next"'
    return found


@router.get("/history.csv", response_class=Response, responses={200: binary("text/csv")})
def export_history(plant: ThePlant, station: TheStation, period: Annotated[Period, Query()]) -> Response:
    """The whole period, of any length, with times in the plant's zone."""
    zone, page = plant.config.server.timezone or UTC, Page(**dict(period), limit=_CSV_PAGE)
    columns = ("span_s", "sequence", "quality", "reason", "simulated", "setup")

    def row(entry: HistoryEntry) -> list[object]:
        head = [station.name, entry.time.astimezone(zone).isoformat(), *(getattr(entry, name) for name in columns)]
        return head + shift_report.size_cells(entry.distribution, station.config)

    def lines(found: list[HistoryEntry]) -> Iterator[str]:
        yield csv_text([["station", "time", *columns, *shift_report.size_columns(station.config)]])
        while found:  # each page has a short transaction, so a slow client holds up no checkpoint
            yield "".join(csv_line(row(entry)) for entry in found)
            found = _entries(plant.database, station, page.model_copy(update={"cursor": found[-1].cursor}))

    first = _entries(plant.database, station, page)  # while a fault can still be answered as one
    return StreamingResponse(lines(first), headers=download(f"{station.name}-history.csv"), media_type="text/csv")


def _report(
    plant: ThePlant,
    station: TheStation,
    first: Annotated[
        date | None, Query(alias="date", description="The day in the plant's zone; by default the running one")
    ] = None,
    days: Annotated[int, Query(ge=1, le=MOST_REPORT_DAYS, description="From that day on, days")] = 1,
    shift: Annotated[str | None, Query(description="Only this one of the configured shifts")] = None,
) -> Report:
    return shift_report.report_of(plant.database, station.name, station.config, plant.config.server, first, days, shift)


TheReport = Annotated[Report, Depends(_report)]


@router.get("/report")
async def read_report(report: TheReport) -> Report:
    """Each day, and then its shifts."""
    return report


@router.get("/report.csv", response_class=Response, responses={200: binary("text/csv")})
def export_report(station: TheStation, report: TheReport) -> Response:
    return csv_response(shift_report.rows(report, station.config), f"{station.name}-{report.periods[0].date}.csv")


@router.get("/report.html", response_class=HTMLResponse)
def print_report(station: TheStation, report: TheReport) -> Response:
    return html_response(shift_report.page(report, station.config))
