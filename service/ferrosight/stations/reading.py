"""The one reading that feeds every output."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from ferrosight.pellets.alarms import Alarm
from ferrosight.pellets.distribution import Distribution
from ferrosight.pellets.lab.correction import Correction, Errors
from ferrosight.quality import Quality, Reason
from ferrosight.scrap.loads import BaySummary


class SwitchedCorrection(Correction):
    """A lab correction that a person switched on."""

    name: str = Field(description="Stays the same for as long as this correction is on")
    setup: str = Field(description="The set-up that it was fitted for")
    left_out: Errors = Field(description="Its errors on samples that were left out of the fit")
    fitted_on: list[int] = Field(description="Ids of the samples in the fit")


class LabCheck(BaseModel):
    """How the published figures compare with sieve samples."""

    model_config = ConfigDict(frozen=True)

    checked: bool = Field(False, description="False while no sample has been compared with this set-up")
    samples: int = Field(0, description="Compared, samples")
    last_sampled_at: datetime | None = Field(None, description="Of the newest compared sample, UTC")
    errors: Errors | None = Field(None, description="With a correction, only of samples that its fit had not seen")
    correction: str | None = Field(None, description="Name of the correction in `distribution`")
    suspended_correction: str | None = Field(None, description="One that is on, but was fitted for another set-up")
    note: str = Field("Not checked against a sieve.", description="The same in words")


class Head(BaseModel):
    """Everything but `age_s` stays the same for one sequence number."""

    model_config = ConfigDict(frozen=True)

    station: str = Field(description="The station's id")
    sequence: int = Field(description="Rises with each new reading and never repeats, count")
    time: datetime = Field(description="When this reading was published, UTC")
    age_s: float | None = Field(description="Since the newest frame behind it was taken, s; null before any")
    quality: Quality = Field(description="Steer only by good")
    reason: Reason | None = Field(description="Why quality is not good")
    detail: str | None = Field(description="The reason in words, with what to try")
    simulated: bool = Field(description="True when the pictures come from the simulator")
    model: str = Field(description="Name and hash of the model, 'watershed', or 'none'")
    setup: str = Field(description="Changes with the scale, calibration, region, method or model")
    settings_revision: int = Field(description="Of the last change through the API, and 0 before any, count")

    @property
    def is_held(self) -> bool:
        """Whether these are the last values of a camera that has gone quiet."""
        return self.reason is Reason.CAMERA_LATE


class Reading(Head):
    """Of a pellet station."""

    kind: Literal["pellets"] = Field("pellets", description="What the station measures")
    alarms: list[Alarm] = Field(description="Process alarms that stand")
    distribution: Distribution | None = Field(description="Of the rolling window; null when quality is bad")
    raw_distribution: Distribution | None = Field(description="Before the lab correction; null when none is applied")
    lab: LabCheck = Field(description="The error against the lab, or that there has been no check")


class BayReading(BaySummary, Head):
    """Of a scrap bay. Quality says whether layers are being taken: a bay between loads, or with no model, is good.
    What is known of a load stays in the reading, whatever the quality."""

    kind: Literal["scrap"] = Field("scrap", description="What the station measures")


AnyReading = Annotated[Reading | BayReading, Field(discriminator="kind")]
